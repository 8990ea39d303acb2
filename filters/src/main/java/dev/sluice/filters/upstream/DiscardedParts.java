package dev.sluice.filters.upstream;

import io.netty.util.ReferenceCountUtil;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** Frees the parts of a body that nobody will read. */
public final class DiscardedParts {
    private DiscardedParts() {}

    /**
     * Releases each part that the body drops when it is cancelled. The hook replaces those further down, where
     * {@code doOnDiscard} would add to them and so release a part twice.
     */
    public static <T> Flux<T> released(Flux<T> body) {
        return body.contextWrite(context -> Operators.enableOnDiscard(context, DiscardedParts::release));
    }

    private static void release(Object discarded) {
        if (discarded instanceof DataBuffer part) {
            DataBufferUtils.release(part);
        } else {
            ReferenceCountUtil.release(discarded);
        }
    }
}
