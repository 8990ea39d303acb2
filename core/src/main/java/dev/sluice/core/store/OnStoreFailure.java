package dev.sluice.core.store;

/** What a limit does while its shared store does not answer. */
public enum OnStoreFailure {
    /** Enforce this node's share of the limit in memory. */
    LOCAL,
    ALLOW,
    DENY
}
