package dev.sluice.filters.queue;

import static dev.sluice.filters.request.ExchangeView.contextOf;

import dev.sluice.engine.queue.Tickets;
import dev.sluice.filters.reply.ReplyWriter;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Answers at the addresses of queued requests. */
record TicketFilter(Tickets tickets) implements WebFilter {
    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        String path = request.getURI().getRawPath().contains(Tickets.PATH)
                ? request.getPath().pathWithinApplication().value()
                : "";
        if (!path.startsWith(Tickets.PATH)) {
            return chain.filter(exchange);
        }
        // No credentials are involved, so any page that holds the address may read it.
        exchange.getResponse().getHeaders().setAccessControlAllowOrigin("*");
        return Mono.fromFuture(
                        tickets.lookUp(
                                path.substring(Tickets.PATH.length()),
                                contextOf(exchange).client()),
                        true)
                .flatMap(response -> ReplyWriter.write(response, exchange.getResponse()));
    }
}
