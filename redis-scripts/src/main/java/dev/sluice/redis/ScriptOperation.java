package dev.sluice.redis;

import dev.sluice.core.memory.UsageLog.Usage;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.RefundReceipt;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/** One piece of work for the script. All of a step's counters lie in one cluster slot. */
sealed interface ScriptOperation {
    int tag();

    default void fail(Throwable cause) {}

    /** Whether it takes or states concurrency slots. */
    default boolean concernsSlots() {
        return false;
    }

    /** One request's charges, taken all or none. */
    record Request(List<Charge> charges, CompletableFuture<Decision> decision) implements ScriptOperation {
        @Override
        public int tag() {
            return charges.get(0).counter().tag();
        }

        @Override
        public void fail(Throwable cause) {
            decision.completeExceptionally(cause);
        }

        @Override
        public boolean concernsSlots() {
            return charges.stream().anyMatch(charge -> charge.rule().takesSlot());
        }
    }

    record Refund(Charge charge, RefundReceipt receipt) implements ScriptOperation {
        @Override
        public int tag() {
            return charge.counter().tag();
        }
    }

    /** Units that were granted earlier without Redis. */
    record Late(Usage usage, CompletableFuture<Boolean> done) implements ScriptOperation {
        @Override
        public int tag() {
            return usage.charge().counter().tag();
        }

        @Override
        public void fail(Throwable cause) {
            done.completeExceptionally(cause);
        }
    }

    /**
     * States how many slots this node holds, and renews their lease.
     *
     * @param held read when the call is sent, by which time every earlier call for the counter has been answered
     */
    record Hold(Charge charge, LongSupplier held, CompletableFuture<Long> remaining) implements ScriptOperation {
        @Override
        public int tag() {
            return charge.counter().tag();
        }

        @Override
        public void fail(Throwable cause) {
            remaining.completeExceptionally(cause);
        }

        @Override
        public boolean concernsSlots() {
            return true;
        }
    }
}
