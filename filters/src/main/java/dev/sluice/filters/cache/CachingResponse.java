package dev.sluice.filters.cache;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.MemoryBudget;
import io.netty.buffer.ByteBufUtil;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A response whose body comes from a cache, or is copied for one as it streams, within the memory budget. */
final class CachingResponse extends ServerHttpResponseDecorator {

    /** A growing array takes up to twice its content, and the finished body is one more copy. */
    private static final int COPIES = 3;

    private static final int SMALL_BYTES = 16 * 1024;

    private final RequestContext context;
    private @Nullable CacheFilter owner;
    private @Nullable ByteBuffer hit;
    private Supplier<Optional<Consumer<ByteBuffer>>> keeper = Optional::empty;
    private long maxBytes;
    private @Nullable ByteArrayOutputStream copy;

    CachingResponse(ServerHttpResponse response, RequestContext context) {
        super(response);
        this.context = context;
    }

    /** The one that this response wraps. Null if the request is no GET, or if another cache has been asked first. */
    static @Nullable CachingResponse claim(ServerHttpResponse outer, CacheFilter cache) {
        if (!(outer instanceof CachingResponse response)) {
            return outer instanceof ServerHttpResponseDecorator wrapper ? claim(wrapper.getDelegate(), cache) : null;
        }
        response.owner = requireNonNullElse(response.owner, cache);
        return response.owner.equals(cache) ? response : null;
    }

    /** Returns false if there is no memory for it: a slow reader holds a copy of the whole body. */
    boolean answerWith(ByteBuffer body) {
        if (!context.reserveOptional().tryGrow(body.remaining())) {
            return false;
        }
        hit = body;
        return true;
    }

    /** When the body begins, the keeper is asked whether it wants a copy. */
    void offerTo(Supplier<Optional<Consumer<ByteBuffer>>> newKeeper, long maxBodyBytes) {
        keeper = newKeeper;
        maxBytes = maxBodyBytes;
    }

    Mono<Void> writeHit() {
        if (hit == null || isCommitted()) {
            return Mono.empty();
        }
        getHeaders().setContentLength(hit.remaining());
        DataBuffer body = bufferFactory().wrap(hit.duplicate());
        // Given one value, the server ends the request, and so frees its memory, before the bytes have left.
        return super.writeWith(hit.remaining() <= SMALL_BYTES ? Mono.just(body) : Flux.just(body));
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        Consumer<ByteBuffer> keep =
                context.isAnsweredByGateway() || getHeaders().getContentLength() > maxBytes
                        ? null
                        : keeper.get().orElse(null);
        if (keep == null) {
            return super.writeWith(body);
        }
        MemoryBudget.Reservation memory = context.reserveOptional();
        copy = new ByteArrayOutputStream();
        return super.writeWith(Flux.from(body)
                .doOnNext(part -> append(part, memory))
                .doOnComplete(() -> {
                    if (copy != null) {
                        keep.accept(ByteBuffer.wrap(copy.toByteArray()));
                    }
                    drop(memory);
                }));
    }

    private void append(DataBuffer part, MemoryBudget.Reservation memory) {
        long bytes = part.readableByteCount();
        if (copy != null && copy.size() + bytes <= maxBytes && memory.tryGrow(COPIES * bytes)) {
            copy.writeBytes(ByteBufUtil.getBytes(NettyDataBufferFactory.toByteBuf(part)));
        } else {
            drop(memory);
        }
    }

    private void drop(MemoryBudget.Reservation memory) {
        copy = null;
        memory.close();
    }
}
