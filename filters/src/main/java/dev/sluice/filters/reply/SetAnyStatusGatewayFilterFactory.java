package dev.sluice.filters.reply;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.SetStatusGatewayFilterFactory;
import org.springframework.cloud.gateway.support.HttpStatusHolder;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;

/** The stock {@code SetStatus} ignores a status that has no name, such as 432, once any filter wraps the response. */
public final class SetAnyStatusGatewayFilterFactory extends SetStatusGatewayFilterFactory {
    @Override
    public String name() {
        return "SetStatus";
    }

    @Override
    public GatewayFilter apply(Config config) {
        HttpStatusHolder parsed = HttpStatusHolder.parse(requireNonNull(config.getStatus(), "status is required"));
        Integer unnamed = parsed.getStatus();
        if (unnamed == null) {
            return super.apply(config);
        }
        HttpStatusCode status = HttpStatusCode.valueOf(unnamed);
        return (exchange, chain) ->
                chain.filter(exchange).then(Mono.fromRunnable(() -> set(exchange.getResponse(), status)));
    }

    private void set(ServerHttpResponse response, HttpStatusCode status) {
        HttpStatusCode original = response.getStatusCode();
        String header = getOriginalStatusHeaderName();
        if (!response.isCommitted() && response.setStatusCode(status) && header != null && original != null) {
            response.getHeaders().set(header, List.of(original.value()).toString());
        }
    }
}
