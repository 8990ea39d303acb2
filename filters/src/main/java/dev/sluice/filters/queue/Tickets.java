package dev.sluice.filters.queue;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.filters.reply.FixedResponse;
import dev.sluice.filters.request.Rejection;
import dev.sluice.redis.RedisQueue;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Serves, on the gateway's own port, what has become of a queued request. Knowing the address is the permission. */
final class Tickets {
    private static final String PATH = "/.sluice/queue/";
    private static final Pattern TICKET = Pattern.compile("[0-9a-f]{32}");
    private static final Map<String, String> JSON =
            Map.of(HttpHeaders.CONTENT_TYPE, MediaType.APPLICATION_JSON_VALUE, HttpHeaders.CACHE_CONTROL, "no-store");

    private final TicketLookups lookups;
    private final QueueCipher cipher;

    Tickets(TicketLookups lookups, QueueCipher cipher) {
        this.lookups = lookups;
        this.cipher = cipher;
    }

    static FixedResponse accepted(String ticket, ServerWebExchange exchange) {
        String location = exchange.getRequest().getPath().contextPath().value() + PATH + ticket;
        Map<String, String> headers = new HashMap<>(JSON);
        headers.put(HttpHeaders.LOCATION, location);
        return new FixedResponse(HttpStatus.ACCEPTED, json(Map.of("state", "queued", "location", location)), headers, Set.of());
    }

    static boolean isAskedFor(ServerWebExchange exchange) {
        return exchange.getRequest().getURI().getRawPath().contains(PATH)
                && exchange.getRequest()
                        .getPath()
                        .pathWithinApplication()
                        .value()
                        .startsWith(PATH);
    }

    Mono<Void> serve(ServerWebExchange exchange) {
        // No credentials are involved, so any page that holds the address may read it.
        exchange.getResponse().getHeaders().setAccessControlAllowOrigin("*");
        String ticket =
                exchange.getRequest().getPath().pathWithinApplication().value().substring(PATH.length());
        if (!TICKET.matcher(ticket).matches()) {
            return Mono.error(unknown());
        }
        return lookups.find(ticket, exchange)
                .switchIfEmpty(Mono.error(Tickets::unknown))
                .map(this::describe)
                .flatMap(state -> new FixedResponse(HttpStatus.OK, json(state), JSON, Set.of()).write(exchange.getResponse()));
    }

    private static Rejection unknown() {
        return new Rejection(
                HttpStatus.NOT_FOUND, "No such request is queued. An outcome is kept for 24 hours at most.");
    }

    private Map<String, Object> describe(RedisQueue.Status status) {
        Map<String, Object> state = new LinkedHashMap<>(Map.of("state", status.state()));
        switch (status.state()) {
            case "queued" -> state.put("ahead", status.ahead());
            case "failed" ->
                state.put("reason", UTF_8.decode(status.detail().duplicate()).toString());
            default ->
                state.putAll(
                        JsonMapper.shared().convertValue(outcome(status), new TypeReference<Map<String, Object>>() {}));
        }
        return state;
    }

    private DeliveryOutcome outcome(RedisQueue.Status status) {
        try {
            return cipher.open(status.detail(), DeliveryOutcome.class);
        } catch (QueueCipher.Unreadable e) {
            throw new Rejection(
                    HttpStatus.SERVICE_UNAVAILABLE,
                    "The request was delivered, but this node cannot read its outcome.");
        }
    }

    private static String json(Object value) {
        return JsonMapper.shared().writeValueAsString(value);
    }
}
