package dev.sluice.engine;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What one request has been charged, so that it pays each limit once however often it is retried or forwarded. */
final class RequestCharges {
    private static final Pattern REPORTED_COST = Pattern.compile("\\d{1,18}");

    private final List<Admission> admissions = new ArrayList<>(1);
    private final List<LimitCheck> paid = new ArrayList<>(2);
    private final List<LimitCheck> unpaid = new ArrayList<>(0);
    private final Map<LimitCheck, @Nullable String> reportedCosts = new HashMap<>(0);

    boolean hasPaid(Limit limit) {
        for (LimitCheck check : paid) {
            if (check.limit().identity().equals(limit.identity())) {
                return true;
            }
        }
        return false;
    }

    void addPaid(Admission admission, List<LimitCheck> checks) {
        admissions.add(admission);
        paid.addAll(checks);
    }

    void addRefused(List<LimitCheck> checks) {
        unpaid.addAll(checks);
    }

    void refund() {
        Iterator<LimitCheck> checks = paid.iterator();
        for (Admission admission : admissions) {
            admission.cancel();
            admission.decision().verdicts().forEach(refunded -> checks.next().updateVerdict(refunded));
        }
        unpaid.addAll(paid);
        admissions.clear();
        paid.clear();
    }

    void readCosts(Function<String, @Nullable String> responseHeader) {
        for (LimitCheck check : paid) {
            String name = check.limit().costHeader();
            if (name != null) {
                reportedCosts.put(check, responseHeader.apply(name));
            }
        }
    }

    /** Charges the costs that the upstream last reported, and returns each limit's final check. */
    List<LimitCheck> settle(Limiter limiter) {
        reportedCosts.forEach((check, cost) -> chargeRest(check, cost, limiter));
        if (unpaid.isEmpty()) {
            return paid;
        }
        List<LimitCheck> all = new ArrayList<>(unpaid);
        all.removeIf(check -> hasPaid(check.limit()));
        all.addAll(paid);
        return all;
    }

    private static void chargeRest(LimitCheck check, @Nullable String cost, Limiter limiter) {
        Verdict verdict = check.verdict();
        long rest = cost != null && REPORTED_COST.matcher(cost).matches() ? Long.parseLong(cost) - 1 : 0;
        if (rest > 0 && verdict.grant() != null) {
            limiter.chargeDebt(check.charge(), rest);
            long remaining = Math.max(0, verdict.remaining() - rest);
            check.updateVerdict(new Verdict(
                    verdict.charge(),
                    verdict.outcome(),
                    verdict.waitMicros(),
                    remaining,
                    verdict.resetMicros(),
                    verdict.grant()));
        }
    }
}
