package dev.sluice.app.simulate;

/** Requests by their fate. The delayed are among the admitted. */
final class RequestCounts {
    long admitted;
    long delayed;
    long refused;

    void admit(long waitMicros) {
        admitted++;
        if (waitMicros > 0) {
            delayed++;
        }
    }
}
