package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.Replier;
import dev.sluice.filters.request.Loops;
import dev.sluice.redis.RedisQueue;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.Ordered;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** The queue's parts on one node, and their life cycle. It exists only where {@code sluice.queue.secret} is set. */
public final class DurableQueue implements WebFilter, Ordered, SmartLifecycle {
    private static final long LAST_DELIVERIES_SECONDS = 10;

    private final RedisQueue redis;
    private final Supplier<RouteLocator> locator;
    private final Intake intake;
    private final Tickets tickets;
    private final Dispatcher dispatcher;
    private volatile Map<String, Route> routes = Map.of();
    private volatile boolean running;

    /** The locator and the handler are looked up late, because they depend on the filters that use this. */
    public DurableQueue(
            RedisQueue redis,
            Settings settings,
            Replier replier,
            ServerCodecConfigurer codecs,
            Supplier<RouteLocator> locator,
            Supplier<FilteringWebHandler> handler) {
        Sealer sealer = new Sealer(settings.queue().secrets());
        this.redis = redis;
        this.locator = locator;
        this.tickets = new Tickets(redis, sealer);
        Courier courier = new Courier(
                redis, sealer, new StoredRequests(codecs), id -> Optional.ofNullable(routes.get(id)), handler);
        this.dispatcher = new Dispatcher(redis, courier, Loops.ofServer());
        this.intake = new Intake(redis, sealer, replier, settings, dispatcher::wake);
    }

    public Queueing intake() {
        return intake;
    }

    public RedisQueue redis() {
        return redis;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        return Tickets.isAskedFor(exchange) ? tickets.serve(exchange) : chain.filter(exchange);
    }

    @Override
    public int getOrder() {
        return 1;
    }

    /** The first refresh also starts the deliveries. */
    public void routesRefreshed() {
        locator.get().getRoutes().collectMap(Route::getId).subscribe(current -> {
            routes = current;
            if (running) {
                dispatcher.wake();
            }
        });
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        dispatcher
                .stop()
                .completeOnTimeout(null, LAST_DELIVERIES_SECONDS, SECONDS)
                .join();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    /** Inside the store's life. */
    @Override
    public int getPhase() {
        return 2;
    }
}
