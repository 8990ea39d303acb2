package dev.sluice.engine.request;

/**
 * The rule by which clients share something scarce. The first half goes to whoever asks. Of the rest, a client may hold
 * four times what is still free, so each leaves room for the next and none gets over nine tenths of the whole.
 */
public final class FairShare {
    private static final int TIMES_FREE = 4;

    private FairShare() {}

    /** Until it applies, nobody needs to keep account of who holds what. */
    public static boolean applies(long free, long capacity) {
        return free < capacity / 2;
    }

    /** {@code held} is what the client has taken while the rule applied. */
    public static boolean allowsMore(long held, long free) {
        return held <= TIMES_FREE * Math.max(0, free);
    }
}
