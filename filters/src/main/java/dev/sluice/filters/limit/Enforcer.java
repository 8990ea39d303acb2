package dev.sluice.filters.limit;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Claim;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.Limit.Demand;
import dev.sluice.filters.reply.Fixed;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.Replier;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Takes a request through a group of limits: one decision, then the rest of the chain or a reply. */
public final class Enforcer {
    private final Limiter limiter;
    private final Replier replier;
    private final LimitHeaders headers;
    private final Refusals refusals = new Refusals();

    public Enforcer(Limiter limiter, Replier replier, Settings.HeaderStyle style) {
        this.limiter = limiter;
        this.replier = replier;
        this.headers = new LimitHeaders(style);
    }

    Mono<Void> enforce(List<Limit> limits, ServerWebExchange exchange, GatewayFilterChain chain) {
        Tab tab = Tab.of(exchange, headers, limiter);
        List<Demand> demands;
        try {
            demands = unpaidDemands(limits, tab, exchange);
        } catch (Rejection rejection) {
            tab.refundUnlessServed();
            return Mono.error(rejection);
        }
        if (demands.isEmpty()) {
            return chain.filter(exchange);
        }
        List<Claim> claims = new ArrayList<>(demands.size());
        for (Demand demand : demands) {
            claims.add(demand.claim());
        }
        RequestState state = RequestState.of(exchange);
        Admission admission = limiter.admission(claims, state.loop());
        long askedNanos = System.nanoTime();
        return Mono.<Decision>create(sink -> {
                    sink.onCancel(() -> state.onLoop(admission::cancel));
                    state.onLoop(() -> admission.start(sink::success));
                })
                .flatMap(decision -> {
                    List<Standing> standings =
                            standings(demands, underCaps(decision, demands, admission, exchange), askedNanos);
                    List<Standing> violated = Standing.violated(standings);
                    if (violated.isEmpty()) {
                        tab.admit(admission, standings);
                        return chain.filter(exchange);
                    }
                    tab.refuse(standings);
                    return refuse(violated, exchange);
                });
    }

    private static List<Demand> unpaidDemands(List<Limit> limits, Tab tab, ServerWebExchange exchange) {
        List<Demand> demands = new ArrayList<>(limits.size());
        for (Limit limit : limits) {
            Demand demand = tab.hasPaid(limit) ? null : limit.demand(exchange);
            if (demand != null) {
                demands.add(demand);
            }
        }
        return demands;
    }

    /** Adaptive caps come last, so that a request holds a place under one only while it is being served. */
    private static Decision underCaps(
            Decision decision, List<Demand> demands, Admission admission, ServerWebExchange exchange) {
        for (int i = 0; i < demands.size(); i++) {
            AdaptiveCap cap = demands.get(i).limit().node().cap();
            if (cap != null && decision.admitted() && !cap.tryEnter(exchange)) {
                admission.cancel();
                Charge charge = demands.get(i).claim().charge();
                Rule capped = charge.rule().withQuota(charge.rule().quota().scaled(max -> cap.current()));
                List<Verdict> verdicts = new ArrayList<>(admission.decision().verdicts());
                verdicts.set(i, Verdict.uncounted(new Charge(charge.counter(), capped), Outcome.EXCEEDED));
                return new Decision(verdicts);
            }
        }
        return decision;
    }

    private static List<Standing> standings(List<Demand> demands, Decision decision, long askedNanos) {
        List<Standing> standings = new ArrayList<>(demands.size());
        for (int i = 0; i < demands.size(); i++) {
            standings.add(new Standing(demands.get(i), decision.verdicts().get(i), askedNanos));
        }
        return standings;
    }

    private Mono<Void> refuse(List<Standing> violated, ServerWebExchange exchange) {
        Standing tightest = Collections.min(violated, Standing.TIGHTEST_FIRST);
        Refusal refusal = refusals.of(violated, tightest);
        Limit limit = tightest.demand().limit();
        if (tightest.verdict().outcome() == Outcome.UNAVAILABLE) {
            return replier.refuse(exchange, Reply.DEFAULT, refusal);
        }
        if (limit.manners().throwsOnLimit()) {
            HttpStatusCode status = limit.onLimit().action() instanceof Fixed fixed
                    ? fixed.status()
                    : refusal.problem().status();
            refusal.addRetryAfter(exchange.getResponse());
            return Mono.error(
                    HttpClientErrorException.create(status, "Too Many Requests", HttpHeaders.EMPTY, new byte[0], null));
        }
        return replier.refuse(exchange, limit.onLimit(), refusal);
    }
}
