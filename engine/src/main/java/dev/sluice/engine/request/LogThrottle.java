package dev.sluice.engine.request;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;

/** Lets each topic into the log once in a while, since what fails for one request tends to fail for all. */
public final class LogThrottle {
    private final Cache<String, Boolean> recent;

    public LogThrottle(Duration quiet) {
        this.recent = Caffeine.newBuilder()
                .expireAfterWrite(quiet)
                .executor(Runnable::run)
                .build();
    }

    public boolean admits(String topic) {
        return recent.asMap().putIfAbsent(topic, true) == null;
    }
}
