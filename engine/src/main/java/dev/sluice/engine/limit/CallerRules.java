package dev.sluice.engine.limit;

import dev.sluice.core.store.Rule;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.request.AddressRanges;
import java.net.InetAddress;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which rule applies to a caller: by key value, else by address range, else by plan, else the limit's own.
 *
 * @param plan reads the caller's plan
 */
public record CallerRules(
        Rule base,
        Map<String, Entry> byValue,
        AddressRanges<Entry> byRange,
        @Nullable KeyPart plan,
        Map<String, Entry> byPlan) {
    /** A plan or an override. No rule means unlimited. */
    public record Entry(@Nullable Rule rule) {}

    /** Null for unlimited. */
    public @Nullable Rule ruleFor(Key key, @Nullable InetAddress address, @Nullable String planName) {
        Entry entry = byValue.isEmpty() ? null : byValue.get(key.text());
        if (entry == null && address != null) {
            entry = byRange.find(address);
        }
        if (entry == null && planName != null) {
            entry = byPlan.get(planName);
        }
        return entry == null ? base : entry.rule();
    }
}
