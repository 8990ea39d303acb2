package dev.sluice.filters.reply;

import dev.sluice.engine.reply.Response;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.SluiceFilterFactory;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** {@code Respond=status[,body]}: ends a route with a fixed response. */
public final class RespondGatewayFilterFactory implements SluiceFilterFactory {
    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("status", "body");
    }

    @Override
    public boolean shortcutEndsInText() {
        return true;
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        return Pipeline.WRITE_RESPONSE.route(new Responder(
                ReplyReader.response(spec.args(), HttpStatus.OK.value()).toResponse()));
    }

    /** Writes where an upstream's body would be written: after the route's filters, wherever it is listed. */
    public record Responder(Response response) implements GatewayFilter {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            ServerWebExchangeUtils.setAlreadyRouted(exchange);
            ServerHttpResponse outgoing = exchange.getResponse();
            return chain.filter(exchange)
                    .then(Mono.defer(
                            () -> outgoing.isCommitted() ? Mono.empty() : ReplyWriter.write(response, outgoing)));
        }
    }
}
