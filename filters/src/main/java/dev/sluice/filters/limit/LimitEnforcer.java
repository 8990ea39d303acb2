package dev.sluice.filters.limit;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Claim;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.Limit.Demand;
import dev.sluice.filters.reply.FixedResponse;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.request.MonoThen;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Takes a request through a group of limits: one decision, then the rest of the chain or a reply. */
public final class LimitEnforcer {
    /** A delivery reserves its turn, which keeps the pace exact; beyond this it goes back to its queue instead. */
    private static final long DELIVERY_WAIT_MICROS = 2 * Period.SECOND_MICROS;

    private static final WaitingRoom DELIVERIES = new WaitingRoom(Integer.MAX_VALUE);

    private final Limiter limiter;
    private final ReplyWriter replier;
    private final @Nullable Queueing queueing;
    private final LimitHeaders headers;
    private final LimitRefusals refusals = new LimitRefusals();

    public LimitEnforcer(Limiter limiter, ReplyWriter replier, Settings.HeaderStyle style, @Nullable Queueing queueing) {
        this.queueing = queueing;
        this.limiter = limiter;
        this.replier = replier;
        this.headers = new LimitHeaders(style);
    }

    /** Gives back what the request has been charged, unless an upstream has been called. */
    public void refund(ServerWebExchange exchange) {
        RequestCharges.of(exchange, headers, limiter).refundUnlessServed();
    }

    /** The limits' parts must have been prepared. */
    public Mono<Void> enforce(List<Limit> limits, ServerWebExchange exchange, GatewayFilterChain chain) {
        RequestCharges tab = RequestCharges.of(exchange, headers, limiter);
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
        Demand queued = queueing == null ? null : firstThatEnqueues(demands, exchange);
        if (queued == null) {
            return admit(demands, tab, exchange, chain);
        }
        Queueing queue = requireNonNull(queueing);
        return queue.backlog(exchange, queued).flatMap(backlog -> switch (backlog) {
            case NONE -> admit(demands, tab, exchange, chain);
            case WAITING -> enqueue(queued, exchange);
            case UNKNOWN -> queue.refuseUnavailable(exchange, this);
        });
    }

    private static @Nullable Demand firstThatEnqueues(List<Demand> demands, ServerWebExchange exchange) {
        boolean eligible = Queueing.METHODS.contains(exchange.getRequest().getMethod())
                && exchange.getAttribute(Queueing.Delivery.ATTRIBUTE) == null;
        return eligible
                ? demands.stream()
                        .filter(demand -> demand.limit().enqueues())
                        .findFirst()
                        .orElse(null)
                : null;
    }

    private Mono<Void> enqueue(Demand demand, ServerWebExchange exchange) {
        refund(exchange);
        return requireNonNull(queueing).accept(exchange, demand, this);
    }

    private Mono<Void> admit(List<Demand> demands, RequestCharges tab, ServerWebExchange exchange, GatewayFilterChain chain) {
        List<Claim> claims = new ArrayList<>(demands.size());
        for (Demand demand : demands) {
            claims.add(demand.claim());
        }
        RequestContext state = RequestContext.of(exchange);
        Admission admission = limiter.admission(claims, state.loop());
        long askedNanos = System.nanoTime();
        Supplier<Mono<Void>> proceed = () -> {
            List<Standing> standings =
                    standings(demands, underCaps(admission.decision(), demands, admission, exchange), askedNanos);
            List<Standing> violated = Standing.violated(standings);
            if (violated.isEmpty()) {
                tab.admit(admission, standings);
                return chain.filter(exchange);
            }
            tab.refuse(standings);
            Demand queued = queueing == null
                    ? null
                    : firstThatEnqueues(
                            violated.stream()
                                    .filter(Standing::isOverQuota)
                                    .map(Standing::demand)
                                    .toList(),
                            exchange);
            return queued == null ? refuse(violated, exchange) : enqueue(queued, exchange);
        };
        CompletableFuture<Decision> decided = new CompletableFuture<>();
        state.onLoop(() -> admission.start(decided::complete));
        if (decided.isDone()) {
            return proceed.get();
        }
        Mono<Void> waiting = Mono.create(sink -> {
            sink.onCancel(() -> state.onLoop(admission::cancel));
            decided.thenRun(sink::success);
        });
        return MonoThen.of(waiting, error -> proceed.get());
    }

    private static List<Demand> unpaidDemands(List<Limit> limits, RequestCharges tab, ServerWebExchange exchange) {
        List<Demand> demands = new ArrayList<>(limits.size());
        Queueing.Delivery delivery = exchange.getAttribute(Queueing.Delivery.ATTRIBUTE);
        for (Limit limit : limits) {
            Demand demand = tab.hasPaid(limit)
                    ? null
                    : delivery == null ? limit.demand(exchange, demands) : patient(delivery.demand(limit));
            if (demand != null) {
                demands.add(demand);
            }
        }
        return demands;
    }

    private static @Nullable Demand patient(@Nullable Demand demand) {
        if (demand == null) {
            return null;
        }
        Charge charge = demand.claim().charge();
        return new Demand(
                demand.limit(),
                demand.key(),
                new Claim(new Charge(charge.counter(), charge.rule().withMaxWait(DELIVERY_WAIT_MICROS)), DELIVERIES));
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
        if (limit.responseOptions().throwsOnLimit()) {
            HttpStatusCode status = limit.onLimit().action() instanceof FixedResponse fixed
                    ? fixed.status()
                    : refusal.problem().status();
            refusal.addRetryAfter(exchange.getResponse());
            return Mono.error(
                    HttpClientErrorException.create(status, "Too Many Requests", HttpHeaders.EMPTY, new byte[0], null));
        }
        return replier.refuse(exchange, limit.onLimit(), refusal);
    }
}
