package dev.sluice.filters.limit;

import dev.sluice.engine.LimitEnforcer;
import dev.sluice.engine.LimitEnforcer.Refused;
import dev.sluice.engine.LimitEnforcer.Result;
import dev.sluice.engine.LimitEnforcer.Waiting;
import dev.sluice.engine.RequestContext;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.queue.Enqueuer;
import dev.sluice.engine.reply.FixedResponse;
import dev.sluice.engine.reply.Reply;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.JoinableFilter;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Adjacent limits of a route. It asks the engine, and then goes on, waits, replies or hands the request to the queue. */
public final class LimitFilter implements JoinableFilter {
    /** Takes the writes of a route whose limits may enqueue. */
    public interface Queue {
        Mono<Void> admit(LimitFilter limits, List<LimitCheck> checks, ExchangeView request, GatewayFilterChain chain);
    }

    /** What all limit filters share. There is a queue where {@code sluice.queue.secret} is set. */
    public record Services(
            LimitEnforcer enforcer,
            ReplyWriter replies,
            @Nullable Queue queue) {}

    private final List<Limit> limits;
    private final List<KeyPart> parts;
    private final Services services;
    private final @Nullable Queue queue;

    LimitFilter(List<Limit> limits, Services services) {
        this.limits = limits;
        this.parts = limits.stream().flatMap(limit -> limit.parts().stream()).toList();
        this.services = services;
        this.queue = limits.stream().anyMatch(Limit::enqueues) ? services.queue() : null;
    }

    /** A route's rate and concurrency limits. */
    public static Stream<Limit> limitsOf(Route route) {
        return ConfiguredRoutes.filtersOf(route, LimitFilter.class).flatMap(filter -> filter.limits.stream());
    }

    public List<Limit> limits() {
        return limits;
    }

    public LimitFilter withLimits(List<Limit> others) {
        return new LimitFilter(others, services);
    }

    @Override
    public JoinableFilter join(JoinableFilter next) {
        return withLimits(Stream.concat(limits.stream(), ((LimitFilter) next).limits.stream())
                .toList());
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        RequestContext context = request.context();
        if (context.beginCharging()) {
            ServerHttpResponse response = exchange.getResponse();
            response.beforeCommit(() -> {
                NettyAccess.changeHeaders(
                        response, headers -> services.enforcer().writeHeaders(context, headers));
                return Mono.empty();
            });
        }
        return request.whenPrepared(parts, () -> {
            List<LimitCheck> checks = LimitEnforcer.checks(limits, request, context);
            return queue != null && Enqueuer.mayEnqueue(request, context)
                    ? queue.admit(this, checks, request, chain)
                    : enforce(checks, request, chain, refused -> reply(refused, request));
        });
    }

    public Mono<Void> enforce(
            List<LimitCheck> checks,
            ExchangeView request,
            GatewayFilterChain chain,
            Function<Refused, Mono<Void>> onRefusal) {
        Function<Result, Mono<Void>> act = result ->
                result instanceof Refused refused ? onRefusal.apply(refused) : chain.filter(request.exchange());
        Result first = services.enforcer().decide(checks, request.context());
        if (!(first instanceof Waiting waiting)) {
            return act.apply(first);
        }
        Mono<Void> decided = Mono.create(sink -> {
            sink.onCancel(waiting.cancel()::run);
            waiting.later().whenComplete((result, failure) -> sink.success());
        });
        return MonoThen.of(decided, never -> act.apply(waiting.later().join()));
    }

    public Mono<Void> reply(Refused refused, ExchangeView request) {
        Limit limit = refused.tightest().limit();
        if (refused.isStoreFailure() || !limit.responseOptions().throwsOnLimit()) {
            return services.replies()
                    .refuse(request, refused.isStoreFailure() ? Reply.DEFAULT : limit.onLimit(), refused.refusal());
        }
        int status = limit.onLimit().action() instanceof FixedResponse fixed
                ? fixed.status()
                : HttpStatus.TOO_MANY_REQUESTS.value();
        refused.refusal().retryAfter().forEach(request.response().getHeaders()::set);
        return Mono.error(HttpClientErrorException.create(
                HttpStatusCode.valueOf(status), "Too Many Requests", HttpHeaders.EMPTY, new byte[0], null));
    }

    @Override
    public String toString() {
        return "Limits" + limits.stream().map(Limit::name).toList();
    }
}
