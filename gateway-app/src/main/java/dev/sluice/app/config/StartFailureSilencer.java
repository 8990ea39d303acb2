package dev.sluice.app.config;

import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootExceptionReporter;
import org.springframework.core.Ordered;

/** Stops Spring Boot from logging a failed start, which the command reports itself, unless --debug is given. */
public final class StartFailureSilencer implements SpringBootExceptionReporter, Ordered {
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public boolean reportException(Throwable failure) {
        return !LoggerFactory.getLogger(SpringApplication.class).isDebugEnabled();
    }
}
