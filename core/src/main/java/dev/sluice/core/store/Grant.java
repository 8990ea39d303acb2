package dev.sluice.core.store;

/** Units or a slot that a store has handed out. */
@FunctionalInterface
public interface Grant {
    /** Frees a slot, or refunds as many units as the algorithm's promise allows. Call it at most once. */
    void giveBack();
}
