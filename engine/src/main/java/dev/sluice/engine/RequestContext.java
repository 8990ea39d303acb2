package dev.sluice.engine;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.EventLoops;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.RequestLogEntry;
import dev.sluice.engine.request.RequestView;
import dev.sluice.engine.request.ResolvedValues;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** All that Sluice knows about one request, across its retries and fallbacks. Use it on the request's event loop. */
public final class RequestContext {
    /** A request from the queue, on which no caller waits. No reply may stand in for its upstream. */
    public interface Delivery {
        /** What the limit asks of it, by the key that it had when it was stored. */
        @Nullable
        LimitCheck check(Limit limit);

        /** It has passed its limits, so the next request of its queue may start. */
        void passedLimits();
    }

    private final Client client;
    private final EventLoop loop;
    private final boolean sentBody;
    private final long startNanos;
    private final RequestLogEntry logEntry = new RequestLogEntry();
    private final Attempts attempts = new Attempts();
    private final List<Runnable> endings = new ArrayList<>(0);
    private @Nullable RequestView original;
    private @Nullable RequestCharges charges;
    private @Nullable ResolvedValues resolved;
    private @Nullable Map<Object, Integer> visits;
    private @Nullable Delivery delivery;
    private StaleStore.@Nullable Lookup staleLookup;
    private @Nullable String unresolvedPath;
    private Set<String> overriddenHeaders = Set.of();
    private boolean unusualHeaderName;
    private boolean answeredByGateway;
    private boolean ended;

    /** Call {@link #routeAs} next. */
    public RequestContext(Client client, EventLoop loop, boolean sentBody) {
        this.client = client;
        this.loop = loop;
        this.sentBody = sentBody;
        this.startNanos = nanoTime();
    }

    public Client client() {
        return client;
    }

    public boolean sentBody() {
        return sentBody;
    }

    /** The request as it was routed, before any filter changed it. */
    public RequestView original() {
        return requireNonNull(original);
    }

    public void routeAs(RequestView request) {
        original = request;
    }

    /** The raw path with its dot segments, if the upstream gets it so, as in decision mode. */
    public @Nullable String unresolvedPath() {
        return unresolvedPath;
    }

    public void setUnresolvedPath(String rawPath) {
        unresolvedPath = rawPath;
    }

    public boolean hasUnusualHeaderName() {
        return unusualHeaderName;
    }

    public void setUnusualHeaderName(boolean any) {
        unusualHeaderName = any;
    }

    public ResolvedValues resolved() {
        resolved = requireNonNullElseGet(resolved, ResolvedValues::new);
        return resolved;
    }

    public RequestLogEntry logEntry() {
        return logEntry;
    }

    public Attempts attempts() {
        return attempts;
    }

    /** Null for a request that has a client. */
    public @Nullable Delivery delivery() {
        return delivery;
    }

    public void setDelivery(Delivery fromQueue) {
        delivery = fromQueue;
    }

    /** Null unless it is a GET or HEAD on a route that keeps stale responses. */
    public StaleStore.@Nullable Lookup staleLookup() {
        return staleLookup;
    }

    public void setStaleLookup(StaleStore.Lookup lookup) {
        staleLookup = lookup;
    }

    /** The headers that the route's filters set or remove, whatever the client sends. */
    public Set<String> overriddenHeaders() {
        return overriddenHeaders;
    }

    public void setOverriddenHeaders(Set<String> names) {
        overriddenHeaders = names;
    }

    /** Whether the response is a refusal or a fallback, and not the route's own. */
    public boolean isAnsweredByGateway() {
        return answeredByGateway;
    }

    public void markAnsweredByGateway() {
        answeredByGateway = true;
    }

    /** Counts a visit to a step, an instance or a reply, and returns how many there have been to an equal one. */
    public int visit(Object place) {
        visits = requireNonNullElseGet(visits, HashMap::new);
        return visits.merge(place, 1, Integer::sum);
    }

    public boolean isFirstVisit(Object place) {
        return visit(place) == 1;
    }

    /** Returns true the first time: the request has met a limit, and its response needs the limits' headers. */
    public boolean beginCharging() {
        boolean first = charges == null;
        charges();
        return first;
    }

    /** An upstream has answered. The headers are its own, before any filter has changed them. */
    public void noteAnswer(int status, Function<String, @Nullable String> header, long nanos) {
        attempts.add(new Attempts.Result(status, nanos), true);
        if (charges != null) {
            charges.readCosts(header);
        }
    }

    /** A refusal costs nothing against earlier limits, unless an upstream has already been called under them. */
    public void refundUnlessServed() {
        if (charges != null && attempts.latest() == null) {
            charges.refund();
        }
    }

    /** Memory without which the request fails. It is given back when the request ends, if not before. */
    public MemoryBudget.Reservation reserveNecessary() {
        return releasedAtEnd(MemoryBudget.NODE.necessaryFor(client));
    }

    /** Memory for a copy that the request can do without. It is given back when the request ends, if not before. */
    public MemoryBudget.Reservation reserveOptional() {
        return releasedAtEnd(MemoryBudget.NODE.optional());
    }

    public EventLoop loop() {
        return loop;
    }

    /** The loop's clock, which tests can set. */
    public long nanoTime() {
        return loop.ticker().nanoTime();
    }

    public long elapsedNanos() {
        return nanoTime() - startNanos;
    }

    /** Runs the task on the request's own event loop: at once if that is the current thread. */
    public void onLoop(Runnable task) {
        EventLoops.run(loop, task);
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

    public void end() {
        onLoop(() -> {
            ended = true;
            endings.forEach(Runnable::run);
            endings.clear();
        });
    }

    boolean hasPaid(Limit limit) {
        return charges != null && charges.hasPaid(limit);
    }

    RequestCharges charges() {
        charges = requireNonNullElseGet(charges, RequestCharges::new);
        return charges;
    }

    private MemoryBudget.Reservation releasedAtEnd(MemoryBudget.Reservation reservation) {
        atEnd(reservation::close);
        return reservation;
    }
}
