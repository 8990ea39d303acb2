package dev.sluice.app.observe;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.RequestContext;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpResponse;

/** Records each request in the metrics and the access log, when it ends. */
public final class RequestRecorder {
    private final RequestMeters meters;
    private final @Nullable AccessLog accessLog;

    RequestRecorder(RequestMeters meters, @Nullable AccessLog accessLog) {
        this.meters = meters;
        this.accessLog = accessLog;
    }

    public void recordAtEnd(ExchangeView request) {
        request.context().atEnd(() -> record(request.context(), request.response()));
    }

    private void record(RequestContext context, ServerHttpResponse response) {
        boolean answered = response.isCommitted()
                || NettyAccess.channel(requireNonNull(NettyAccess.server(response)))
                        .isActive();
        int status = answered ? requireNonNull(response.getStatusCode()).value() : 0;
        long nanos = context.elapsedNanos();
        String routeId = context.logEntry().routeId();
        if (routeId != null) {
            meters.record(routeId, context.logEntry().outcome(), status, nanos);
        }
        if (accessLog != null) {
            accessLog.write(context, status, nanos);
        }
    }
}
