package dev.sluice.app.server;

import dev.sluice.app.internals.DirectWriteResponse;
import dev.sluice.app.internals.EagerFilters;
import dev.sluice.app.internals.HeadResponse;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.request.MonoThen;
import java.util.List;
import java.util.function.Consumer;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.adapter.HttpWebHandlerAdapter;
import reactor.core.publisher.Mono;

/**
 * The gateway port's handler: web filters, then the route, then an answer to any error. WebFlux's general machinery
 * for controllers does the same with some forty Reactor operators, which were a fifth of a request's cost.
 */
final class GatewayHttpHandler extends HttpWebHandlerAdapter {
    private final boolean traced;

    /** The recorder is shown each request as it begins. */
    GatewayHttpHandler(
            List<WebFilter> filters,
            WebHandler routes,
            ProblemHandler problems,
            Consumer<ExchangeView> recorder,
            boolean traced) {
        super(answering(link(filters, routes), problems, recorder));
        this.traced = traced;
    }

    @Override
    public Mono<Void> handle(ServerHttpRequest request, ServerHttpResponse response) {
        // The superclass adds the server's span, and nothing else that is needed here.
        return traced ? super.handle(request, response) : getDelegate().handle(createExchange(request, response));
    }

    @Override
    protected ServerWebExchange createExchange(ServerHttpRequest request, ServerHttpResponse response) {
        return super.createExchange(
                request,
                HttpMethod.HEAD.equals(request.getMethod())
                        ? new HeadResponse(response)
                        : new DirectWriteResponse(response));
    }

    private static WebHandler answering(
            WebFilterChain chain, ProblemHandler problems, Consumer<ExchangeView> recorder) {
        return exchange -> {
            Mono<Void> served = chain.filter(exchange);
            recorder.accept(ExchangeView.of(exchange));
            return MonoThen.of(
                    served,
                    error -> error != null
                            ? problems.handle(exchange, error)
                            : exchange.getResponse().setComplete());
        };
    }

    private static WebFilterChain link(List<WebFilter> filters, WebHandler routes) {
        WebFilterChain chain = exchange -> MonoThen.now(() -> routes.handle(exchange));
        for (int i = filters.size() - 1; i >= 0; i--) {
            WebFilter filter = filters.get(i);
            WebFilterChain next = chain;
            WebFilterChain rest =
                    EagerFilters.includes(filter) ? next : exchange -> Mono.defer(() -> next.filter(exchange));
            chain = exchange -> MonoThen.now(() -> filter.filter(exchange, rest));
        }
        return chain;
    }
}
