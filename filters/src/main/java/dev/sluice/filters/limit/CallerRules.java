package dev.sluice.filters.limit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.Rule;
import dev.sluice.filters.config.AddressRanges;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.key.Key;
import dev.sluice.filters.key.KeyParser;
import dev.sluice.filters.key.KeyPart;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Which rule applies to a caller: by key value, else by address range, else by plan, else the limit's own. */
public final class CallerRules {
    private static final String UNLIMITED = "unlimited";

    /** No rule means unlimited. */
    private record Tier(@Nullable Rule rule) {}

    private final Tier base;
    private final @Nullable KeyPart plan;
    private final Map<String, Tier> byPlan = new HashMap<>();
    private final Map<String, Tier> byValue = new HashMap<>();
    private final AddressRanges<Tier> byRange = new AddressRanges<>();
    private final List<Object> definition = new ArrayList<>();

    CallerRules(Args args, Rule rule, LimitTypeSettings type, KeyParser keys) {
        this.base = new Tier(rule);
        this.plan = args.get("plan", keys::parsePlan).orElse(null);
        if (args.has("plan") != args.has("plans")) {
            args.problem(
                    "'plan' says where a caller's plan is read and 'plans' what each allows; give both or neither");
        }
        args.get("plan", definition::add);
        args.eachMap(
                "plans",
                entry -> readTier(
                        entry, rule, type, (match, tier) -> add(byPlan.put(match, tier) == null, match, tier)));
        definition.add("overrides");
        args.eachMap("overrides", entry -> readTier(entry, rule, type, this::addOverride));
        args.each("exempt", match -> addOverride(ValueParsers.notBlank(match), new Tier(null)));
    }

    /** The limit's own rule. */
    public Rule base() {
        return requireNonNull(base.rule());
    }

    public @Nullable KeyPart plan() {
        return plan;
    }

    /** Null for unlimited. */
    public @Nullable Rule ruleFor(Key key, @Nullable InetAddress address, @Nullable String planName) {
        Tier tier = byValue.isEmpty() ? null : byValue.get(key.text());
        if (tier == null && address != null) {
            tier = byRange.find(address);
        }
        if (tier == null && planName != null) {
            tier = byPlan.get(planName);
        }
        return requireNonNullElse(tier, base).rule();
    }

    /** Equal for tiers that were written alike. */
    Object definition() {
        return definition;
    }

    private static void readTier(Args entry, Rule base, LimitTypeSettings type, BiFunction<String, Tier, Tier> add) {
        boolean unlimited = entry.require(
                        type.sizeArgument(), text -> text.strip().equalsIgnoreCase(UNLIMITED))
                .orElse(true);
        Rule rule = unlimited ? null : base.withQuota(type.tierQuota().apply(entry));
        if (rule != null) {
            LimitTypeSettings.checkCost(rule, entry);
        }
        if (entry.each("match", match -> add.apply(ValueParsers.notBlank(match), new Tier(rule)))
                        .isEmpty()
                && entry.find("match").filter(node -> !node.isBlank()).isEmpty()) {
            entry.problem("'match' is required");
        }
    }

    private Tier addOverride(String match, Tier tier) {
        return add(
                AddressRanges.isRange(match)
                        ? byRange.put(AddressRanges.parse(match), tier)
                        : byValue.put(match, tier) == null,
                match,
                tier);
    }

    private Tier add(boolean isNew, String match, Tier tier) {
        if (!isNew) {
            throw new IllegalArgumentException("'" + match + "' is listed twice");
        }
        definition.add(Map.entry(match, tier));
        return tier;
    }
}
