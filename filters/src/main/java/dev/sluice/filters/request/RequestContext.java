package dev.sluice.filters.request;

import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.List;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;

/** What the filters know about one request, across retries and fallbacks. */
public final class RequestContext {
    private static final String ATTRIBUTE = RequestContext.class.getName();

    private ServerHttpRequest original;
    private final Client client;
    private final EventLoop loop;
    private final boolean sentBody;
    private final List<Runnable> endings = new ArrayList<>(0);
    private final RequestLogEntry logEntry = new RequestLogEntry();
    private boolean ended;
    private boolean answeredByGateway;

    private RequestContext(ServerHttpRequest original, Client client, EventLoop loop) {
        this.original = original;
        this.client = client;
        this.loop = loop;
        this.sentBody = announcesBody(original.getHeaders());
    }

    static RequestContext begin(ServerWebExchange exchange, Client client, EventLoop loop) {
        RequestContext state = new RequestContext(exchange.getRequest(), client, loop);
        exchange.getAttributes().put(ATTRIBUTE, state);
        return state;
    }

    public static RequestContext of(ServerWebExchange exchange) {
        return exchange.getRequiredAttribute(ATTRIBUTE);
    }

    /** The request as it was routed, before any filter changed it. */
    public ServerHttpRequest original() {
        return original;
    }

    /** In decision mode, the request that is routed is the one that the proxy asks about. */
    public void routeAs(ServerHttpRequest request) {
        original = request;
    }

    public Client client() {
        return client;
    }

    public RequestLogEntry logEntry() {
        return logEntry;
    }

    public EventLoop loop() {
        return loop;
    }

    /** Runs the task on the request's own event loop: at once if that is the current thread. */
    public void onLoop(Runnable task) {
        EventLoops.run(loop, task);
    }

    /** Whether the client sent a body, or a filter has given the request one. */
    public boolean hasBody(ServerHttpRequest current) {
        return sentBody || (current != original && announcesBody(current.getHeaders()));
    }

    /** Runs the task once the last byte is written, the WebSocket is closed or the client has gone. */
    public void atEnd(Runnable task) {
        onLoop(() -> {
            if (ended) {
                task.run();
            } else {
                endings.add(task);
            }
        });
    }

    /** Memory without which the request fails. It is given back when the request ends, if not before. */
    public MemoryBudget.Reservation reserveNecessary() {
        return releasedAtEnd(MemoryBudget.NODE.necessaryFor(client));
    }

    /** Memory for a copy that the request can do without. It is given back when the request ends, if not before. */
    public MemoryBudget.Reservation reserveOptional() {
        return releasedAtEnd(MemoryBudget.NODE.optional());
    }

    public void end() {
        onLoop(() -> {
            ended = true;
            endings.forEach(Runnable::run);
            endings.clear();
        });
    }

    /** Whether the response is a refusal or a fallback, and not the route's own. */
    public boolean isAnsweredByGateway() {
        return answeredByGateway;
    }

    public void markAnsweredByGateway() {
        answeredByGateway = true;
    }

    private MemoryBudget.Reservation releasedAtEnd(MemoryBudget.Reservation reservation) {
        atEnd(reservation::close);
        return reservation;
    }

    private static boolean announcesBody(HttpHeaders headers) {
        String length = headers.getFirst(HttpHeaders.CONTENT_LENGTH);
        return length == null ? headers.containsHeader(HttpHeaders.TRANSFER_ENCODING) : !length.equals("0");
    }
}
