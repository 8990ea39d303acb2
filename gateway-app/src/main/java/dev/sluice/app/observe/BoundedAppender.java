package dev.sluice.app.observe;

import ch.qos.logback.classic.AsyncAppender;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.Appender;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.LoggerFactory;

/**
 * Writes a log on a thread of its own, so that a slow disk or an unread pipe stops no event loop. The lines that wait
 * are bounded in bytes; further ones are dropped and counted.
 */
final class BoundedAppender extends AsyncAppender {
    private static final long NODE_LOG_BYTES = 2 << 20;
    private static final int EVENT_BYTES = 200;
    private static final int STACK_TRACE_BYTES = 16 * 1024;

    private final long maxBytes;
    private final Counter dropped;
    private final AtomicLong waitingBytes = new AtomicLong();

    private BoundedAppender(long maxBytes, Counter dropped) {
        this.maxBytes = maxBytes;
        this.dropped = dropped;
    }

    /** Puts a started output behind a queue. The name labels its metric. */
    static BoundedAppender before(Appender<ILoggingEvent> output, String log, long maxBytes, MeterRegistry registry) {
        BoundedAppender queue = new BoundedAppender(
                maxBytes,
                Counter.builder("sluice.log.dropped")
                        .description("Lines dropped because their reader was too slow")
                        .tag("log", log)
                        .register(registry));
        queue.setContext(loggers());
        queue.setName(log);
        queue.setNeverBlock(true);
        queue.setDiscardingThreshold(0);
        queue.setQueueSize((int) (maxBytes / EVENT_BYTES) + 1);
        Writer writer = queue.new Writer(output);
        writer.setContext(loggers());
        writer.start();
        queue.addAppender(writer);
        queue.start();
        return queue;
    }

    /** Puts each output of the node's own log behind a queue. */
    static void wrapNodeLog(MeterRegistry registry) {
        Logger root = loggers().getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME);
        List<Appender<ILoggingEvent>> outputs = new ArrayList<>();
        root.iteratorForAppenders().forEachRemaining(outputs::add);
        for (Appender<ILoggingEvent> output : outputs) {
            root.addAppender(before(output, "node", NODE_LOG_BYTES, registry));
            root.detachAppender(output);
        }
    }

    static LoggerContext loggers() {
        return (LoggerContext) LoggerFactory.getILoggerFactory();
    }

    @Override
    protected void append(ILoggingEvent event) {
        long bytes = sizeOf(event);
        if (waitingBytes.addAndGet(bytes) <= maxBytes) {
            super.append(event);
        } else {
            waitingBytes.addAndGet(-bytes);
            dropped.increment();
        }
    }

    private static long sizeOf(ILoggingEvent event) {
        String message = event.getFormattedMessage();
        return EVENT_BYTES
                + (message == null ? 0 : (long) message.length() * Character.BYTES)
                + (event.getThrowableProxy() == null ? 0 : STACK_TRACE_BYTES);
    }

    private final class Writer extends UnsynchronizedAppenderBase<ILoggingEvent> {
        private final Appender<ILoggingEvent> output;

        Writer(Appender<ILoggingEvent> output) {
            this.output = output;
        }

        @Override
        protected void append(ILoggingEvent event) {
            try {
                output.doAppend(event);
            } finally {
                waitingBytes.addAndGet(-sizeOf(event));
            }
        }

        @Override
        public void stop() {
            output.stop();
            super.stop();
        }
    }
}
