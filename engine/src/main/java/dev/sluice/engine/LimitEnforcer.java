package dev.sluice.engine;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestLogEntry;
import dev.sluice.engine.request.RequestView;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes a request through a group of limits, which are charged all or none in one decision. */
public final class LimitEnforcer {
    /** A delivery reserves its turn, which keeps the pace exact; beyond this it goes back to its queue instead. */
    private static final long DELIVERY_WAIT_MICROS = 2 * Period.SECOND_MICROS;

    private static final WaitingRoom DELIVERIES = new WaitingRoom(Integer.MAX_VALUE);

    public sealed interface Result {}

    public record Admitted() implements Result {}

    /** The store has yet to answer, or the request is held. The later result comes on the request's loop. */
    public record Waiting(CompletableFuture<Result> later, Runnable cancel) implements Result {}

    /** The tightest of the violated limits chooses the reply. */
    public record Refused(List<LimitCheck> violated, LimitCheck tightest, Refusal refusal) implements Result {
        /** A refusal for a store failure is always the plain 503. */
        public boolean isStoreFailure() {
            return tightest.verdict().outcome() == Verdict.Outcome.UNAVAILABLE;
        }
    }

    private static final Admitted ADMITTED = new Admitted();

    private final Limiter limiter;
    private final LimitHeaders headers;
    private final LimitRefusals refusals = new LimitRefusals();

    public LimitEnforcer(Store store, LimitHeaders.Style style) {
        this.limiter = new Limiter(store);
        this.headers = new LimitHeaders(style);
    }

    /**
     * What the limits ask of the request, apart from those that it has paid or is free of. Their parts must have been
     * prepared. Throws {@link Rejection} if a key is ambiguous or required.
     */
    public static List<LimitCheck> checks(List<Limit> limits, RequestView request, RequestContext context) {
        List<LimitCheck> checks = new ArrayList<>(limits.size());
        RequestContext.Delivery delivery = context.delivery();
        for (Limit limit : limits) {
            LimitCheck check = context.hasPaid(limit)
                    ? null
                    : delivery == null ? check(limit, request, context, checks) : delivery.check(limit);
            if (check != null) {
                checks.add(delivery == null ? check : check.withMaxWait(DELIVERY_WAIT_MICROS));
            }
        }
        return checks;
    }

    /** As {@link Limit#check}, where a bad key counts as that limit's refusal. */
    public static @Nullable LimitCheck check(
            Limit limit, RequestView request, RequestContext context, List<LimitCheck> earlier) {
        try {
            return limit.check(request, earlier);
        } catch (Rejection badKey) {
            context.logEntry().noteRefusal(limit.name());
            context.refundUnlessServed();
            throw badKey;
        }
    }

    public Result decide(List<LimitCheck> checks, RequestContext context) {
        if (checks.isEmpty()) {
            return ADMITTED;
        }
        List<Charge> charges = new ArrayList<>(checks.size());
        for (LimitCheck check : checks) {
            charges.add(check.charge());
        }
        Admission admission = limiter.admission(
                charges,
                index -> context.delivery() == null
                        ? checks.get(index).limit().node().room()
                        : DELIVERIES,
                context.loop());
        long askedNanos = context.nanoTime();
        CompletableFuture<Decision> decided = new CompletableFuture<>();
        CompletableFuture<Result> result = decided.thenApply(decision -> {
            for (int i = 0; i < checks.size(); i++) {
                checks.get(i).setVerdict(decision.verdicts().get(i), askedNanos);
            }
            return decision.admitted() && enterCaps(checks, admission, context)
                    ? admit(checks, admission, context)
                    : refuse(checks, context);
        });
        context.onLoop(() -> admission.start(decided::complete));
        return result.isDone() ? result.join() : new Waiting(result, () -> context.onLoop(admission::cancel));
    }

    /** Call it once, as the response begins. It also charges the costs that the upstream has reported. */
    public void writeHeaders(RequestContext context, HttpHeaders response) {
        headers.write(context.charges().settle(limiter), context.nanoTime(), response);
    }

    /** Adaptive caps come last, so that a request holds a place under one only while it is being served. */
    private static boolean enterCaps(List<LimitCheck> checks, Admission admission, RequestContext context) {
        for (LimitCheck check : checks) {
            AdaptiveCap cap = check.limit().node().cap();
            Consumer<Attempts.@Nullable Result> leave = cap == null ? null : cap.tryEnter();
            if (leave != null) {
                context.atEnd(() -> leave.accept(context.attempts().latest()));
            } else if (cap != null) {
                admission.cancel();
                Iterator<Verdict> refunded = admission.decision().verdicts().iterator();
                checks.forEach(each -> each.updateVerdict(refunded.next()));
                Rule capped = check.rule().withQuota(check.rule().quota().scaled(max -> cap.current()));
                check.updateVerdict(Verdict.uncounted(new Charge(check.counter(), capped), Verdict.Outcome.EXCEEDED));
                return false;
            }
        }
        return true;
    }

    private static Result admit(List<LimitCheck> checks, Admission admission, RequestContext context) {
        context.charges().addPaid(admission, checks);
        for (LimitCheck check : checks) {
            report(check, true, context.logEntry());
            if (check.verdict().grant() != null && check.rule().takesSlot()) {
                check.limit().listener().slotsChanged(1);
                context.atEnd(() -> {
                    admission.release();
                    check.limit().listener().slotsChanged(-1);
                });
            }
        }
        return ADMITTED;
    }

    private Result refuse(List<LimitCheck> checks, RequestContext context) {
        context.refundUnlessServed();
        context.charges().addRefused(checks);
        List<LimitCheck> violated = new ArrayList<>(1);
        for (LimitCheck check : checks) {
            // A limit that had room for a refused request has decided nothing.
            report(check, check.verdict().isOver(), context.logEntry());
            if (check.verdict().refuses()) {
                violated.add(check);
            }
        }
        LimitCheck tightest = Collections.min(violated, LimitCheck.TIGHTEST_FIRST);
        return new Refused(violated, tightest, refusals.of(violated, tightest));
    }

    private static void report(LimitCheck check, boolean decided, RequestLogEntry log) {
        Limit limit = check.limit();
        Verdict verdict = check.verdict();
        log.noteKey(limit.key().names(), check.key().counter());
        if (decided) {
            log.noteLimit(limit.name(), verdict);
            limit.listener().decided(check.key(), LimitListener.Result.of(verdict), verdict.waitMicros());
        }
    }
}
