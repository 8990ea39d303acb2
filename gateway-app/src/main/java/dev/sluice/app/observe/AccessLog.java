package dev.sluice.app.observe;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.rolling.RollingFileAppender;
import ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy;
import ch.qos.logback.core.spi.ContextAware;
import ch.qos.logback.core.spi.LifeCycle;
import ch.qos.logback.core.util.FileSize;
import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.RequestLogEntry;
import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.ValueParsers;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.util.NetUtil;
import java.net.URI;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** One JSON object for each request. It holds no query, ticket or key's value, since each may be a credential. */
final class AccessLog {
    private static final String NAME = "sluice.access";
    private static final long QUEUE_BYTES = Math.min(32 << 20, MemoryBudget.NODE.capacity() / 16);

    private final Logger lines;

    /** The target is a file, or {@code stdout}. */
    AccessLog(String target, MeterRegistry registry) {
        LoggerContext context = BoundedAppender.loggers();
        OutputStreamAppender<ILoggingEvent> output =
                Set.of("stdout", "true").contains(target) ? new ConsoleAppender<>() : rollingFile(target, context);
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setPattern("%msg%n");
        encoder.setCharset(UTF_8);
        output.setEncoder(started(encoder, context));
        if (!started(output, context).isStarted()) {
            throw new ConfigException(List.of("sluice.access-log: cannot write to " + target));
        }
        // Once and for good, so that a flood that spends the budget cannot keep itself out of the log.
        MemoryBudget.NODE.necessary().tryGrow(QUEUE_BYTES);
        lines = context.getLogger(NAME);
        lines.setAdditive(false);
        lines.setLevel(Level.INFO);
        lines.addAppender(BoundedAppender.before(output, "access", QUEUE_BYTES, registry));
    }

    void write(RequestContext context, int status, long nanos) {
        RequestLogEntry logEntry = context.logEntry();
        URI uri = context.original().uri();
        Map<String, @Nullable Object> line = new LinkedHashMap<>();
        line.put(
                "time",
                Instant.now().minusNanos(nanos).truncatedTo(ChronoUnit.MICROS).toString());
        line.put("client", NetUtil.toAddressString(context.client().address()));
        line.put("method", context.original().method());
        line.put("host", uri.getRawAuthority());
        line.put("path", LoggedPaths.of(uri));
        line.put("status", status);
        line.put("ms", NANOSECONDS.toMicros(nanos) / 1000.0);
        line.put("route", logEntry.routeId());
        line.put("outcome", logEntry.routeId() == null ? null : ValueParsers.spelling(logEntry.outcome()));
        line.put("refusedBy", logEntry.refusedBy());
        line.put("waitMs", logEntry.waitMicros() / 1000.0);
        line.put(
                "keys",
                logEntry.keys().entrySet().stream()
                        .collect(Collectors.toMap(
                                key -> String.join("+", key.getKey()),
                                key -> key.getValue().toHex())));
        line.values().removeIf(Objects::isNull);
        lines.info(JsonMapper.shared().writeValueAsString(line));
    }

    private static OutputStreamAppender<ILoggingEvent> rollingFile(String path, LoggerContext context) {
        RollingFileAppender<ILoggingEvent> file = new RollingFileAppender<>();
        file.setFile(path);
        SizeAndTimeBasedRollingPolicy<ILoggingEvent> rolling = new SizeAndTimeBasedRollingPolicy<>();
        rolling.setParent(file);
        rolling.setFileNamePattern(path + ".%d.%i.gz");
        rolling.setMaxFileSize(FileSize.valueOf("1GB"));
        rolling.setMaxHistory(7);
        file.setRollingPolicy(started(rolling, context));
        return file;
    }

    private static <T extends ContextAware & LifeCycle> T started(T part, LoggerContext context) {
        part.setContext(context);
        part.start();
        return part;
    }
}
