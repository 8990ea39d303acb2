package dev.sluice.filters.limit;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.store.Verdict;
import dev.sluice.filters.request.NettyResponses;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** What one request has been charged, so that it pays each limit once however often the chain runs. */
final class RequestCharges {
    private static final String ATTRIBUTE = RequestCharges.class.getName();
    private static final Pattern REPORTED_COST = Pattern.compile("\\d{1,18}");

    private final ServerWebExchange exchange;
    private final Limiter limiter;
    private final List<Admission> admissions = new ArrayList<>(1);
    private final List<Standing> paid = new ArrayList<>(2);
    private final List<Standing> unpaid = new ArrayList<>(0);
    private final Map<String, @Nullable String> reportedCosts = new HashMap<>(0);

    private RequestCharges(ServerWebExchange exchange, Limiter limiter) {
        this.exchange = exchange;
        this.limiter = limiter;
    }

    static RequestCharges of(ServerWebExchange exchange, LimitHeaders headers, Limiter limiter) {
        RequestCharges existing = exchange.getAttribute(ATTRIBUTE);
        if (existing != null) {
            return existing;
        }
        RequestCharges tab = new RequestCharges(exchange, limiter);
        exchange.getAttributes().put(ATTRIBUTE, tab);
        ServerHttpResponse response = exchange.getResponse();
        response.beforeCommit(() -> {
            headers.write(tab.close(), NettyResponses.headers(response));
            return Mono.empty();
        });
        return tab;
    }

    boolean hasPaid(Limit limit) {
        for (Standing standing : paid) {
            if (standing.demand().limit().identity().equals(limit.identity())) {
                return true;
            }
        }
        return false;
    }

    void admit(Admission admission, List<Standing> standings) {
        admissions.add(admission);
        paid.addAll(standings);
        for (Standing standing : standings) {
            standing.report(RequestContext.of(exchange).logEntry(), true);
            Limit limit = standing.demand().limit();
            if (standing.verdict().grant() != null
                    && standing.verdict().charge().rule().takesSlot()) {
                limit.watcher().slotsChanged(1);
                RequestContext.of(exchange).atEnd(() -> {
                    admission.release();
                    limit.watcher().slotsChanged(-1);
                });
            }
            String costHeader = limit.costHeader();
            if (costHeader != null) {
                Attempts.of(exchange)
                        .onResponse(headers -> reportedCosts.put(costHeader, headers.getFirst(costHeader)));
            }
        }
    }

    void refuse(List<Standing> standings) {
        refundUnlessServed();
        unpaid.addAll(standings);
        for (Standing standing : standings) {
            standing.report(RequestContext.of(exchange).logEntry(), false);
        }
    }

    /** A refusal costs nothing against earlier limits, unless an upstream has already been called under them. */
    void refundUnlessServed() {
        if (admissions.isEmpty() || Attempts.of(exchange).latest() != null) {
            return;
        }
        Iterator<Standing> standings = paid.iterator();
        for (Admission admission : admissions) {
            admission.cancel();
            admission
                    .decision()
                    .verdicts()
                    .forEach(refunded -> unpaid.add(standings.next().with(refunded)));
        }
        admissions.clear();
        paid.clear();
    }

    /** Charges the costs that the upstream reported, and returns where the request finally stands. */
    private List<Standing> close() {
        if (!reportedCosts.isEmpty()) {
            paid.replaceAll(this::chargeReportedCost);
        }
        if (unpaid.isEmpty()) {
            return paid;
        }
        List<Standing> all = new ArrayList<>(unpaid);
        all.removeIf(standing -> hasPaid(standing.demand().limit()));
        all.addAll(paid);
        return all;
    }

    private Standing chargeReportedCost(Standing standing) {
        Verdict verdict = standing.verdict();
        String reported = reportedCosts.get(standing.demand().limit().costHeader());
        long rest = reported != null && REPORTED_COST.matcher(reported).matches() ? Long.parseLong(reported) - 1 : 0;
        if (rest <= 0 || verdict.grant() == null) {
            return standing;
        }
        limiter.chargeDebt(standing.demand().claim().charge(), rest);
        return standing.with(new Verdict(
                verdict.charge(),
                verdict.outcome(),
                verdict.waitMicros(),
                Math.max(0, verdict.remaining() - rest),
                verdict.resetMicros(),
                verdict.grant()));
    }
}
