package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Makes a long transfer take turns with the others on its event loop. Each step of any request waits for a round of the
 * loop, which thousands of transfers at full speed would stretch to a second. Confined to that loop.
 */
public final class TransferPacer {
    private static final int FIRST_BYTES = 16 * 1024;
    static final int TURN_BYTES = 64 * 1024;
    static final int TURNS_IN_A_ROUND = 16;

    /** A part costs about as much to pass on as this many bytes, however small it is. */
    private static final int PART_BYTES = 512;

    private static final FastThreadLocal<Rounds> OF_THREAD = new FastThreadLocal<>();

    private final EventLoop loop;
    private final Runnable onTurn;
    private int bytesLeft = FIRST_BYTES;
    private boolean waiting;

    public TransferPacer(EventLoop loop, Runnable onTurn) {
        this.loop = loop;
        this.onTurn = onTurn;
    }

    /** Counts a part that has been passed on. The transfer may have to wait from then on. */
    public void count(int bytes) {
        if (waiting) {
            return;
        }
        bytesLeft -= Math.max(bytes, PART_BYTES);
        if (bytesLeft <= 0) {
            bytesLeft = TURN_BYTES;
            waiting = !rounds().takeTurn(this);
        }
    }

    public boolean isWaiting() {
        return waiting;
    }

    /** For when the transfer has ended, or another begins. */
    public void reset() {
        bytesLeft = FIRST_BYTES;
        stopWaiting();
    }

    private void stopWaiting() {
        if (waiting) {
            waiting = false;
            rounds().line.remove(this);
        }
    }

    private Rounds rounds() {
        Rounds rounds = OF_THREAD.getIfExists();
        if (rounds == null || !rounds.loop.equals(loop)) {
            rounds = new Rounds(loop);
            OF_THREAD.set(rounds);
        }
        return rounds;
    }

    private static final class Rounds {
        private final EventLoop loop;
        private final Set<TransferPacer> line = new LinkedHashSet<>();
        private long turnsLeft = TURNS_IN_A_ROUND;
        private boolean begun;

        Rounds(EventLoop loop) {
            this.loop = loop;
        }

        boolean takeTurn(TransferPacer transfer) {
            begin();
            if (turnsLeft > 0) {
                turnsLeft--;
                return true;
            }
            line.add(transfer);
            return false;
        }

        /** A scheduled task runs once the loop has served every socket that was ready. */
        private void begin() {
            if (!begun) {
                begun = true;
                long startNanos = loop.ticker().nanoTime();
                loop.schedule(() -> end(loop.ticker().nanoTime() - startNanos), 0, NANOSECONDS);
            }
        }

        private void end(long tookNanos) {
            begun = false;
            // A turn for every 2 ms, or transfers would starve on a loop that is busy with small requests.
            turnsLeft = Math.max(TURNS_IN_A_ROUND, NANOSECONDS.toMillis(tookNanos) / 2);
            while (turnsLeft > 0 && !line.isEmpty()) {
                begin();
                turnsLeft--;
                TransferPacer next = line.iterator().next();
                next.stopWaiting();
                next.onTurn.run();
            }
        }
    }
}
