package dev.sluice.benchmarks;

/** Something to keep a gateway busy with. */
@FunctionalInterface
interface Work {
    /** Returns how many requests were answered. */
    long send(String origin, int seconds);

    /** How long a round must be for its start not to count for much. */
    default int shortestRoundSeconds() {
        return 2;
    }
}
