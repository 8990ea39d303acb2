package dev.sluice.filters.routing;

import dev.sluice.engine.request.TrustedHeaders;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.springframework.cloud.gateway.route.Route;

/** The routes in use. Routing, the queue, metrics and the admin API all read them here. */
public final class CurrentRoutes {
    private final TrustedHeaders trusted;
    private final String basePath;
    private final List<Consumer<RouteTable>> listeners = new CopyOnWriteArrayList<>();
    private volatile RouteTable table;

    public CurrentRoutes(TrustedHeaders trusted, String basePath) {
        this.trusted = trusted;
        this.basePath = basePath;
        this.table = new RouteTable(List.of(), basePath);
    }

    public RouteTable table() {
        return table;
    }

    /** The listener is told once requests are being routed by a new table. */
    public void onChange(Consumer<RouteTable> listener) {
        listeners.add(listener);
    }

    /** The routes must be in the order in which they are tried. */
    public synchronized void replace(List<Route> routes) {
        RouteTable next = new RouteTable(routes, basePath);
        // First, so that no new route meets a plan header that a client has sent.
        trusted.setPlanHeaders(next.planHeaders());
        table = next;
        listeners.forEach(listener -> listener.accept(next));
    }
}
