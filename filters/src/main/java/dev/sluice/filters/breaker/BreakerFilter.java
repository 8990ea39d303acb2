package dev.sluice.filters.breaker;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.upstream.Resender;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.handler.codec.http.HttpResponseStatus;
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
    private final ReplyWriter replies;
    private final Resender resender;

    BreakerFilter(Breaker breaker, Policy policy, ReplyWriter replies, Resender resender) {
        this.breaker = breaker;
        this.policy = policy;
        this.replies = replies;
        this.resender = resender;
    }

    public Breaker breaker() {
        return breaker;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView arrived = ExchangeView.of(exchange);
        ExchangeView request = policy.fallback().forwards() ? resender.replayable(arrived) : arrived;
        RequestContext context = request.context();
        Attempts attempts = context.attempts();
        context.logEntry().noteBreaker(breaker.state());
        Breaker.Call call = breaker.tryCall();
        if (call == null) {
            request.attributes().put(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR, breaker.notPermitted());
            return replies.refuse(
                    request, policy.fallback(), new Refusal(OPEN, OptionalLong.of(breaker.retryAfterSeconds())));
        }
        // In case the client leaves first.
        context.atEnd(call::release);
        if (policy.timeout() != null) {
            attempts.setTimeout(policy.timeout());
        }
        int before = attempts.count();
        return MonoThen.of(
                MonoThen.now(() -> chain.filter(request.exchange())),
                error -> judge(call, attempts.count() == before ? null : attempts.latest(), error, request));
    }

    private Mono<Void> judge(
            Breaker.Call call, Attempts.@Nullable Result result, @Nullable Throwable error, ExchangeView request) {
        boolean unanswered = error instanceof UpstreamException || error instanceof NotFoundException;
        Integer status = error == null && result != null ? result.status() : null;
        long nanos = result == null ? 0 : result.nanos();
        // A committed response was a refusal, a stock WebSocket or another filter's reply, whatever an upstream said.
        if (request.response().isCommitted() || (!unanswered && status == null)) {
            call.release();
            return passOn(error);
        }
        if (status != null && !policy.failingStatuses().contains(status)) {
            call.succeeded(nanos);
            return Mono.empty();
        }
        Throwable cause = error != null
                ? error
                : new Rejection(
                        HttpResponseStatus.valueOf(requireNonNull(status)),
                        "The upstream's status counts as a failure.");
        call.failed(nanos, cause);
        request.attributes().put(CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR, cause);
        return replies.send(request, policy.fallback(), FAILED, () -> passOn(hides(error, request) ? null : error));
    }

    /** As on the stock gateway, resumeWithoutError does not hide a timeout. Nor may a failure pass for a delivery. */
    private boolean hides(@Nullable Throwable error, ExchangeView request) {
        boolean late = error instanceof UpstreamException failure
                && failure.getStatusCode().value() == 504;
        return policy.resumeWithoutError() && !late && request.context().delivery() == null;
    }

    private static Mono<Void> passOn(@Nullable Throwable error) {
        return error == null ? Mono.empty() : Mono.error(error);
    }

    @Override
    public String toString() {
        return "CircuitBreaker[" + breaker.name() + "]";
    }
}
