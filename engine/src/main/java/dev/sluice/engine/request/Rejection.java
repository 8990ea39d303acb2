package dev.sluice.engine.request;

import io.netty.handler.codec.http.HttpResponseStatus;

/** Ends a request with a problem of this status. It is expected traffic, so it carries no stack trace. */
public final class Rejection extends RuntimeException {
    // Netty lacks the last of these, and has older names for the others.
    public static final HttpResponseStatus CONTENT_TOO_LARGE = new HttpResponseStatus(413, "Content Too Large");
    public static final HttpResponseStatus UNPROCESSABLE_CONTENT = new HttpResponseStatus(422, "Unprocessable Content");
    public static final HttpResponseStatus LOOP_DETECTED = new HttpResponseStatus(508, "Loop Detected");

    private final transient HttpResponseStatus status;

    public Rejection(HttpResponseStatus status, String reason) {
        super(reason, null, false, false);
        this.status = status;
    }

    public HttpResponseStatus status() {
        return status;
    }
}
