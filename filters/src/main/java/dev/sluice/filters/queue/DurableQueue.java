package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.EventLoops;
import dev.sluice.filters.upstream.RouteTimeouts;
import dev.sluice.redis.QueueAdmin;
import dev.sluice.redis.RedisQueue;
import dev.sluice.redis.RedisStore;
import io.netty.channel.EventLoop;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.Ordered;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** The queue's parts on one node, and their life cycle. It exists only where {@code sluice.queue.secret} is set. */
public final class DurableQueue implements WebFilter, Ordered, SmartLifecycle {
    private static final long FIRST_CHECK_SECONDS = 2;
    private static final long LAST_DELIVERIES_SECONDS = 10;

    private final RedisQueue redis;
    private final Supplier<RouteLocator> locator;
    private final EnqueueMonitor monitor;
    private final Enqueuer intake;
    private final Tickets tickets;
    private final QueueDispatcher dispatcher;
    private volatile Map<String, Route> routes = Map.of();
    private volatile boolean running;

    /** The locator and the handler are looked up late, because they depend on the filters that use this. */
    public DurableQueue(
            RedisStore store,
            Settings settings,
            ReplyWriter replier,
            RouteTimeouts timeouts,
            ServerCodecConfigurer codecs,
            ApplicationContext context,
            Supplier<RouteLocator> locator,
            Supplier<FilteringWebHandler> handler) {
        QueueCipher cipher = new QueueCipher(settings.queue().secrets());
        EventLoop loop = EventLoops.ofServer();
        this.redis = store.queues(new RedisQueue.Options(
                cipher.secretIds(),
                settings.queue().maxBytes(),
                settings.queue().durable()));
        this.locator = locator;
        this.monitor = new EnqueueMonitor(redis, loop);
        this.tickets = new Tickets(new TicketLookups(redis), cipher);
        QueueDeliverer deliverer = new QueueDeliverer(
                cipher,
                new StoredRequests(codecs, context, settings.clients().ipv6Prefix()),
                id -> Optional.ofNullable(routes.get(id)),
                handler,
                timeouts);
        this.dispatcher = new QueueDispatcher(redis, deliverer, cipher, loop);
        this.intake = new Enqueuer(redis, cipher, replier, settings.maxReplayBytes(), dispatcher::wake, monitor);
    }

    public Queueing intake() {
        return intake;
    }

    public QueueAdmin admin() {
        return redis.admin();
    }

    /** Why this node cannot store requests at present, if it cannot. */
    public Optional<String> intakeProblem() {
        return monitor.problem();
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
        // So that health is true from the start, and no first request waits for a connection.
        monitor.start().completeOnTimeout(true, FIRST_CHECK_SECONDS, SECONDS).join();
    }

    @Override
    public void stop() {
        running = false;
        monitor.stop();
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
