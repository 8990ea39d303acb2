package dev.sluice.app.server;

import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;

/**
 * Keeps serving for a while after readiness has turned down, since load balancers take time to notice. Spring Boot's
 * graceful shutdown then closes the port and waits for the requests in flight.
 */
final class ShutdownDrain implements ApplicationListener<ContextClosedEvent> {
    private static final Logger LOG = LoggerFactory.getLogger(ShutdownDrain.class);

    private final ApplicationContext context;
    private final Duration delay;
    private volatile boolean begun;

    ShutdownDrain(ApplicationContext context, Duration delay) {
        this.context = context;
        this.delay = delay;
    }

    boolean hasBegun() {
        return begun;
    }

    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        if (event.getApplicationContext() != context || !(context instanceof WebServerApplicationContext)) {
            return;
        }
        begun = true;
        LOG.info("Stopping: no longer ready, and closing the port in {} ms", delay.toMillis());
        try {
            Thread.sleep(delay.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
