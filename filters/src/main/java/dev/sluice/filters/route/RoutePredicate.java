package dev.sluice.filters.route;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.support.Visitor;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Fuseable;
import reactor.core.publisher.Mono;

/**
 * All of a route's predicates.
 *
 * @param pathPatterns every request that matches has a path that matches one of these, unless there are none
 * @param hostPatterns likewise for its host
 * @param methods likewise for its method
 * @param others the predicates that are about none of these
 */
public record RoutePredicate(
        List<AsyncPredicate<ServerWebExchange>> all,
        List<String> pathPatterns,
        List<String> hostPatterns,
        List<String> methods,
        List<AsyncPredicate<ServerWebExchange>> others)
        implements AsyncPredicate<ServerWebExchange> {
    private static final Mono<Boolean> YES = Mono.just(true);
    private static final Mono<Boolean> NO = Mono.just(false);

    /** The answer, if the predicate has it already; nearly all do. */
    public static @Nullable Boolean immediate(Publisher<Boolean> answer) {
        return answer instanceof Fuseable.ScalarCallable<?> ? ((Mono<Boolean>) answer).block() : null;
    }

    @Override
    public Publisher<Boolean> apply(ServerWebExchange exchange) {
        return from(0, exchange);
    }

    @Override
    public void accept(Visitor visitor) {
        all.forEach(predicate -> predicate.accept(visitor));
    }

    private Mono<Boolean> from(int first, ServerWebExchange exchange) {
        for (int i = first; i < all.size(); i++) {
            Publisher<Boolean> answer = all.get(i).apply(exchange);
            Boolean known = immediate(answer);
            if (known == null) {
                int next = i + 1;
                return Mono.from(answer).flatMap(matches -> matches ? from(next, exchange) : NO);
            }
            if (!known) {
                return NO;
            }
        }
        return YES;
    }
}
