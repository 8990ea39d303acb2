package dev.sluice.core.store;

import org.jspecify.annotations.Nullable;

/** A rule applied to one counter. */
public record Charge(CounterId counter, Rule rule) {
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Charge that && counter.equals(that.counter) && rule.equals(that.rule);
    }

    /** By the counter alone, which is a hash already: a rule is slow to hash, and seldom tells two charges apart. */
    @Override
    public int hashCode() {
        return counter.hashCode();
    }
}
