package dev.sluice.redis;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Receipt;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/** One piece of work for the script. All of a step's counters lie in one cluster slot. */
sealed interface Step {
    int tag();

    default void fail(Throwable cause) {}

    /** One request's charges, taken all or none. */
    record Request(List<Charge> charges, CompletableFuture<Decision> decision) implements Step {
        @Override
        public int tag() {
            return charges.get(0).counter().tag();
        }

        @Override
        public void fail(Throwable cause) {
            decision.completeExceptionally(cause);
        }
    }

    record Refund(Charge charge, Receipt receipt) implements Step {
        @Override
        public int tag() {
            return charge.counter().tag();
        }
    }

    /**
     * States how many slots this node holds, and renews their lease.
     *
     * @param held read when the call is sent, by which time every earlier call for the counter has been answered
     */
    record Hold(Charge charge, LongSupplier held, CompletableFuture<Long> remaining) implements Step {
        @Override
        public int tag() {
            return charge.counter().tag();
        }

        @Override
        public void fail(Throwable cause) {
            remaining.completeExceptionally(cause);
        }
    }
}
