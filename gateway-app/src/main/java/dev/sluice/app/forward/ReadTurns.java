package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import io.netty.util.concurrent.FastThreadLocal;
import io.netty.util.internal.ThreadExecutorMap;

/**
 * Divides one round of an event loop among the transfers that have more to read. Every step of any request waits for a
 * round, which thousands of transfers at full speed would otherwise stretch to a second. Confined to its loop.
 */
final class ReadTurns {
    private static final int BYTES_IN_A_ROUND = 16 << 20;
    private static final FastThreadLocal<ReadTurns> OF_LOOP = new FastThreadLocal<>() {
        @Override
        protected ReadTurns initialValue() {
            return new ReadTurns();
        }
    };

    private int turns;
    private int turnsBefore;

    /** How many bytes a transfer may read in its turn. Call it on the loop. */
    static int take() {
        ReadTurns loop = OF_LOOP.get();
        if (loop.turns++ == 0) {
            // A loop runs its tasks once it has served every socket that was ready.
            requireNonNull(ThreadExecutorMap.currentExecutor()).execute(loop::endRound);
        }
        return Math.max(DirectMemory.SMALLEST_BUFFER_BYTES, BYTES_IN_A_ROUND / Math.max(loop.turns, loop.turnsBefore));
    }

    private void endRound() {
        turnsBefore = turns;
        turns = 0;
    }
}
