package dev.sluice.filters.upstream;

import io.netty.channel.ConnectTimeoutException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.time.Duration;
import javax.net.ssl.SSLHandshakeException;
import org.springframework.cloud.gateway.support.TimeoutException;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/** An upstream that could not be reached, broke off or was late. Retry recognises the cause. */
public final class UpstreamException extends ResponseStatusException {
    private UpstreamException(HttpStatus status, String reason, Throwable cause) {
        super(status, reason, cause);
    }

    /** It is expected traffic, so it carries no stack trace. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }

    public static UpstreamException broken(Throwable cause) {
        if (cause instanceof ConnectTimeoutException) {
            return new UpstreamException(
                    HttpStatus.GATEWAY_TIMEOUT, "The upstream did not accept a connection in time.", cause);
        }
        if (cause instanceof TimeoutException) {
            return new UpstreamException(HttpStatus.GATEWAY_TIMEOUT, "The upstream's response stalled.", cause);
        }
        return new UpstreamException(HttpStatus.BAD_GATEWAY, "The connection to the upstream failed.", cause);
    }

    /** For a failure that came before any byte of the request was written, whatever its cause. */
    public static UpstreamException unsent(Throwable cause) {
        UpstreamException failure = broken(cause);
        return failure.isBeforeSending() ? failure : broken(new ConnectException(cause.toString()).initCause(cause));
    }

    /** For a request that finds too many others waiting for a connection. */
    public static UpstreamException busy(String authority) {
        return new UpstreamException(
                HttpStatus.SERVICE_UNAVAILABLE,
                "Too many requests are waiting for a connection to the upstream.",
                new ConnectException("too many requests wait for a connection to " + authority));
    }

    static UpstreamException late(Duration timeout) {
        return new UpstreamException(
                HttpStatus.GATEWAY_TIMEOUT,
                "The upstream did not answer in time.",
                new TimeoutException("no response within " + timeout.toMillis() + " ms"));
    }

    /** Whether it is certain that no byte of the request reached the upstream. */
    public boolean isBeforeSending() {
        Throwable cause = getCause();
        return cause instanceof ConnectException
                || cause instanceof UnknownHostException
                || cause instanceof NoRouteToHostException
                || cause instanceof SSLHandshakeException;
    }
}
