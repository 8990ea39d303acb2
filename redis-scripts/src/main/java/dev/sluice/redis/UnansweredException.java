package dev.sluice.redis;

import io.lettuce.core.RedisException;

/** A call was sent and got no reply, so Redis may or may not have run it. After any other failure it has not. */
public final class UnansweredException extends RedisException {
    private static final long serialVersionUID = 1;

    UnansweredException(Throwable cause) {
        super(cause.getMessage(), cause);
    }
}
