package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.engine.queue.EnqueueMonitor;
import dev.sluice.engine.queue.Enqueuer;
import dev.sluice.engine.queue.QueueCipher;
import dev.sluice.engine.queue.QueueDispatcher;
import dev.sluice.engine.queue.Tickets;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.request.ServerLoops;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.upstream.RouteTimeouts;
import dev.sluice.redis.QueueAdmin;
import dev.sluice.redis.RedisQueue;
import dev.sluice.redis.RedisStore;
import io.netty.channel.EventLoop;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.web.server.WebFilter;

/** The queue's parts on one node, and their life cycle. It exists only where {@code sluice.queue.secret} is set. */
public final class DurableQueue implements SmartLifecycle {
    private static final long FIRST_CHECK_SECONDS = 2;
    private static final long LAST_DELIVERIES_SECONDS = 10;

    private final RedisQueue redis;

    private final EnqueueMonitor monitor;
    private final QueueAdmission admission;
    private final Tickets tickets;
    private final QueueDispatcher dispatcher;

    private volatile boolean running;

    /** The handler is looked up late, because it depends on the filters that use this. */
    public DurableQueue(
            RedisStore store,
            Settings settings,
            RouteTimeouts timeouts,
            ServerCodecConfigurer codecs,
            ApplicationContext context,
            CurrentRoutes routes,
            Supplier<FilteringWebHandler> handler) {
        QueueCipher cipher = new QueueCipher(settings.queue().secrets());
        EventLoop loop = ServerLoops.next();
        this.redis = store.queues(new RedisQueue.Options(
                cipher.secretIds(),
                settings.queue().maxBytes(),
                settings.queue().durable()));

        this.monitor = new EnqueueMonitor(redis, loop);
        this.tickets = new Tickets(redis, cipher);
        QueueDeliverer deliverer = new QueueDeliverer(
                cipher,
                new StoredRequestViews(codecs, context, settings.clients().ipv6Prefix()),
                routes,
                handler,
                timeouts);
        this.dispatcher = new QueueDispatcher(redis, deliverer, cipher, loop);
        this.admission =
                new QueueAdmission(new Enqueuer(redis, cipher, dispatcher::wake, monitor), settings.maxReplayBytes());
        // The first refresh, which follows the start, also starts the deliveries.
        routes.onChange(table -> {
            if (running) {
                dispatcher.wake();
            }
        });
    }

    public LimitFilter.Queue admission() {
        return admission;
    }

    public WebFilter ticketFilter() {
        return new TicketFilter(tickets);
    }

    public QueueAdmin admin() {
        return redis.admin();
    }

    /** Why this node cannot store requests at present, if it cannot. */
    public Optional<String> enqueueProblem() {
        return monitor.problem();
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
