package dev.sluice.filters.request;

import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ResponseStatusException;

/** An answer that the gateway gives by itself. It is expected traffic, so it carries no stack trace. */
public class Rejection extends ResponseStatusException {
    public Rejection(HttpStatusCode status, String reason) {
        super(status, reason);
    }

    public Rejection(HttpStatusCode status, String reason, Throwable cause) {
        super(status, reason, cause);
    }

    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }
}
