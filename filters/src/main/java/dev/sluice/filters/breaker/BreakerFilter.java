package dev.sluice.filters.breaker;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR;

import dev.sluice.filters.breaker.Breaker.Call;
import dev.sluice.filters.breaker.Breaker.Uncounted;
import dev.sluice.filters.reply.ProblemDetails;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import dev.sluice.filters.upstream.ReplayableBody;
import dev.sluice.filters.upstream.UpstreamException;
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Signal;

/** Runs the rest of a route under a breaker, and answers every failure with the fallback. */
public final class BreakerFilter implements GatewayFilter {
    private static final ProblemDetails OPEN =
            ProblemDetails.reducedCapacity("The circuit breaker for this route is open.", List.of());
    private static final Refusal FAILED =
            new Refusal(ProblemDetails.reducedCapacity("The upstream failed.", List.of()), OptionalLong.empty());

    /** What one route does with its breaker. */
    record Policy(
            @Nullable Duration timeout, Set<Integer> failingStatuses, Reply fallback, boolean resumeWithoutError) {}

    private final Breaker breaker;
    private final Policy policy;
    private final ReplyWriter replier;
    private final int maxReplayBytes;

    BreakerFilter(Breaker breaker, Policy policy, ReplyWriter replier, int maxReplayBytes) {
        this.breaker = breaker;
        this.policy = policy;
        this.replier = replier;
        this.maxReplayBytes = maxReplayBytes;
    }

    public Breaker breaker() {
        return breaker;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange arrived, GatewayFilterChain chain) {
        ServerWebExchange exchange =
                policy.fallback().forwards() ? ReplayableBody.replayable(arrived, maxReplayBytes) : arrived;
        Attempts attempts = Attempts.of(exchange);
        if (policy.timeout() != null) {
            attempts.setTimeout(policy.timeout());
        }
        RequestContext.of(exchange).logEntry().noteBreaker(breaker.state());
        int before = attempts.count();
        Mono<Call> call = chain.filter(exchange)
                .materialize()
                .flatMap(end ->
                        judge(attempts.count() == before ? null : attempts.latest(), end.getThrowable(), exchange));
        return breaker.guard(call).materialize().flatMap(outcome -> conclude(outcome, exchange));
    }

    private Mono<Call> judge(Attempts.@Nullable Result result, @Nullable Throwable error, ServerWebExchange exchange) {
        // A committed response was a refusal, a stock WebSocket or some other filter's reply, whatever an upstream
        // said.
        if (exchange.getResponse().isCommitted()) {
            return Mono.error(new Uncounted(error));
        }
        if (error instanceof UpstreamException || error instanceof NotFoundException) {
            return Mono.just(new Call(true, result == null ? 0 : result.nanos(), error));
        }
        if (error != null || result == null || result.status() == null) {
            return Mono.error(new Uncounted(error));
        }
        return Mono.just(
                new Call(policy.failingStatuses().contains(result.status().value()), result.nanos(), null));
    }

    private Mono<Void> conclude(Signal<Call> outcome, ServerWebExchange exchange) {
        Call call = outcome.get();
        if (call != null) {
            return call.failed() ? fallBack(call, exchange) : Mono.empty();
        }
        Throwable error = requireNonNull(outcome.getThrowable());
        if (error instanceof CallNotPermittedException) {
            exchange.getAttributes().put(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR, error);
            return replier.refuse(
                    exchange, policy.fallback(), new Refusal(OPEN, OptionalLong.of(breaker.retryAfterSeconds())));
        }
        return passOn(error instanceof Uncounted ? error.getCause() : error);
    }

    private Mono<Void> fallBack(Call call, ServerWebExchange exchange) {
        if (policy.fallback().equals(Reply.DEFAULT)) {
            return firstOutcome(call, exchange);
        }
        Throwable cause = call.error() != null
                ? call.error()
                : new Rejection(
                        requireNonNull(exchange.getResponse().getStatusCode()),
                        "The upstream's status counts as a failure.");
        exchange.getAttributes().put(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR, cause);
        return replier.send(exchange, policy.fallback(), FAILED, () -> firstOutcome(call, exchange));
    }

    /** As on the stock gateway, resumeWithoutError does not hide a timeout. Nor may it pass for a queued request's delivery. */
    private Mono<Void> firstOutcome(Call call, ServerWebExchange exchange) {
        boolean late = call.error() instanceof Rejection rejection
                && rejection.getStatusCode().value() == 504;
        boolean hidden = policy.resumeWithoutError() && !late && exchange.getAttribute(ReplyWriter.WITHHOLD) == null;
        return passOn(hidden ? null : call.error());
    }

    private static Mono<Void> passOn(@Nullable Throwable error) {
        return error == null ? Mono.empty() : Mono.error(error);
    }

    @Override
    public String toString() {
        return "CircuitBreaker[" + breaker.name() + "]";
    }
}
