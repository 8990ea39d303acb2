package dev.sluice.core.store;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Keeps counters. Every method may be called from any thread, and none blocks. */
public interface Store {
    /** Checks all the charges at one instant, then takes all of them or none. No rule may refuse everything. */
    CompletableFuture<Decision> charge(List<Charge> charges);

    /** Whether it can decide at present as it is meant to, and not by an outage policy. */
    default boolean isAvailable() {
        return true;
    }

    /** As {@link #isAvailable()}, for the part of the store that holds this counter. */
    default boolean isAvailable(CounterId counter) {
        return isAvailable();
    }

    /** Says that this process uses the limit with this identity, and so takes a share of it in an outage. */
    default void register(CounterId limit) {}

    /** Tells the listener when a slot comes free that a request on this node may be waiting for. */
    void onSlotFreed(Consumer<CounterId> listener);
}
