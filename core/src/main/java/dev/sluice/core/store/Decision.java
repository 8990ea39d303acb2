package dev.sluice.core.store;

import java.util.List;

/** The verdicts on one request, in the order of its charges. */
public record Decision(List<Verdict> verdicts) {
    public boolean admitted() {
        for (Verdict verdict : verdicts) {
            if (verdict.refuses()) {
                return false;
            }
        }
        return true;
    }

    /** How long an admitted request is held: until its latest grant. */
    public long waitMicros() {
        long longest = 0;
        for (Verdict verdict : verdicts) {
            if (verdict.charge().rule().isEnforced()) {
                longest = Math.max(longest, verdict.waitMicros());
            }
        }
        return longest;
    }

    /** Gives every grant back, and returns the decision as it stands without them. */
    public Decision undo() {
        return new Decision(verdicts.stream().map(Verdict::undo).toList());
    }
}
