package dev.sluice.app.admin;

import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.breaker.Breaker;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.routing.CurrentRoutes;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists this node's breakers, and overrides them. */
final class BreakersApi {
    private static final Logger LOG = LoggerFactory.getLogger(BreakersApi.class);

    /** The rates are percentages, or null while there are too few calls to judge. */
    record Description(
            String name,
            List<String> routes,
            String state,
            int calls,
            @Nullable Float failureRate,
            @Nullable Float slowCallRate) {}

    private final CurrentRoutes current;

    BreakersApi(CurrentRoutes current) {
        this.current = current;
    }

    List<Description> list() {
        return current.table().breakers().entrySet().stream()
                .map(each -> describe(each.getKey(), each.getValue()))
                .toList();
    }

    /** The mode is open, closed or auto. */
    Description force(String name, String mode) {
        Map.Entry<Breaker, List<String>> found = current.table().breakers().entrySet().stream()
                .filter(each -> each.getKey().name().equals(name))
                .findFirst()
                .orElseThrow(() -> new Rejection(HttpResponseStatus.NOT_FOUND, "There is no breaker of that name."));
        Breaker breaker = found.getKey();
        switch (mode) {
            case "open" -> breaker.forceOpen();
            case "closed" -> breaker.forceClosed();
            case "auto" -> breaker.reset();
            default ->
                throw new Rejection(HttpResponseStatus.BAD_REQUEST, "A breaker can be set to open, closed or auto.");
        }
        LOG.info("Breaker '{}' was set to {} through the admin API", breaker.name(), mode);
        return describe(breaker, found.getValue());
    }

    private static Description describe(Breaker breaker, List<String> routes) {
        var metrics = breaker.metrics();
        return new Description(
                breaker.name(),
                routes,
                ValueParsers.spelling(breaker.state()),
                metrics.getNumberOfBufferedCalls(),
                known(metrics.getFailureRate()),
                known(metrics.getSlowCallRate()));
    }

    private static @Nullable Float known(float rate) {
        return rate < 0 ? null : rate;
    }
}
