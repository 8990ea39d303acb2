package dev.sluice.core.store;

/**
 * What a store must be shown to refund a grant.
 *
 * @param mark the algorithm's own note of its state at the grant
 */
public record RefundReceipt(long chargedAtMicros, long waitMicros, double mark) {
    public long grantedAtMicros() {
        return chargedAtMicros + waitMicros;
    }
}
