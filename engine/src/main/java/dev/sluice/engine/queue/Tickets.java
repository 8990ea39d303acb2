package dev.sluice.engine.queue;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.request.Client;
import dev.sluice.redis.RedisQueue;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Says what has become of a queued request. Knowing its address is the permission. */
public final class Tickets {
    /** Followed by the ticket. */
    public static final String PATH = "/.sluice/queue/";

    private static final Pattern TICKET = Pattern.compile("[0-9a-f]{32}");
    private static final Map<String, String> JSON =
            Map.of("Content-Type", "application/json", "Cache-Control", "no-store");
    private static final Response UNKNOWN = problem(
            HttpResponseStatus.NOT_FOUND, "No such request is queued. An outcome is kept for 24 hours at most.");
    private static final Response TOO_OFTEN = problem(
                    HttpResponseStatus.TOO_MANY_REQUESTS, "Ask about queued requests less often.")
            .with(Map.of("Retry-After", "1"));

    private final TicketLookups lookups;
    private final QueueCipher cipher;

    public Tickets(RedisQueue redis, QueueCipher cipher) {
        this.lookups = new TicketLookups(redis);
        this.cipher = cipher;
    }

    static Response accepted(String location) {
        return json(202, Map.of("state", "queued", "location", location)).with(Map.of("Location", location));
    }

    public CompletableFuture<Response> lookUp(String ticket, Client client) {
        if (!TICKET.matcher(ticket).matches()) {
            return CompletableFuture.completedFuture(UNKNOWN);
        }
        CompletableFuture<Optional<RedisQueue.Status>> found = lookups.find(ticket, client);
        return found == null
                ? CompletableFuture.completedFuture(TOO_OFTEN)
                : found.handle((status, failure) -> failure == null
                        ? status.map(this::describe).orElse(UNKNOWN)
                        : problem(HttpResponseStatus.SERVICE_UNAVAILABLE, "The queue is unavailable."));
    }

    private Response describe(RedisQueue.Status status) {
        Map<String, Object> state = new LinkedHashMap<>(Map.of("state", status.state()));
        try {
            switch (status.state()) {
                case "queued" -> state.put("ahead", status.ahead());
                case "failed" ->
                    state.put(
                            "reason", UTF_8.decode(status.detail().duplicate()).toString());
                default ->
                    state.putAll(JsonMapper.shared()
                            .convertValue(
                                    cipher.open(status.detail(), DeliveryOutcome.class),
                                    new TypeReference<Map<String, Object>>() {}));
            }
        } catch (QueueCipher.Unreadable e) {
            return problem(
                    HttpResponseStatus.SERVICE_UNAVAILABLE,
                    "The request was delivered, but this node cannot read its outcome.");
        }
        return json(200, state);
    }

    private static Response problem(HttpResponseStatus status, String detail) {
        return ProblemDetails.of(status, detail).toResponse();
    }

    private static Response json(int status, Object value) {
        return new Response(status, JSON, ByteBuffer.wrap(JsonMapper.shared().writeValueAsBytes(value)));
    }
}
