package dev.sluice.filters.cache;

import dev.sluice.filters.request.MemoryBudget;
import dev.sluice.filters.request.RequestContext;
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
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A response whose body comes from a cache, or is copied for one as it streams, within the memory budget. */
final class CachingResponse extends ServerHttpResponseDecorator {
    private static final String ATTRIBUTE = CachingResponse.class.getName();

    /** A growing array takes up to twice its content, and the finished body is one more copy. */
    private static final int COPIES = 3;

    private final RequestContext state;
    private @Nullable CacheFilter owner;
    private @Nullable ByteBuffer hit;
    private Supplier<Optional<Consumer<ByteBuffer>>> keeper = Optional::empty;
    private long maxBytes;
    private @Nullable ByteArrayOutputStream copy;

    private CachingResponse(ServerWebExchange exchange) {
        super(exchange.getResponse());
        this.state = RequestContext.of(exchange);
    }

    static CachingResponse attach(ServerWebExchange exchange) {
        CachingResponse response = new CachingResponse(exchange);
        exchange.getAttributes().put(ATTRIBUTE, response);
        return response;
    }

    /** Null if the request is no GET, or if another cache has been asked first. */
    static @Nullable CachingResponse claim(ServerWebExchange exchange, CacheFilter cache) {
        CachingResponse response = exchange.getAttribute(ATTRIBUTE);
        if (response == null || (response.owner != null && !response.owner.equals(cache))) {
            return null;
        }
        response.owner = cache;
        return response;
    }

    /** Returns false if there is no memory for it: a slow reader holds a copy of the whole body. */
    boolean answerWith(ByteBuffer body) {
        if (!state.reserveOptional().tryGrow(body.remaining())) {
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
        return super.writeWith(Mono.just(bufferFactory().wrap(hit.duplicate())));
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        Consumer<ByteBuffer> keep = state.isAnsweredByGateway() || getHeaders().getContentLength() > maxBytes
                ? null
                : keeper.get().orElse(null);
        if (keep == null) {
            return super.writeWith(body);
        }
        MemoryBudget.Reservation memory = state.reserveOptional();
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
