package dev.sluice.filters.queue;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.queue.DeliveryOutcome;
import dev.sluice.engine.queue.RetryRules;
import dev.sluice.filters.internals.NettyAccess;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.AbstractServerHttpResponse;
import org.springframework.http.support.Netty4HeadersAdapter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Stands where the client would: keeps a delivery's status and the start of its body. */
final class CapturedResponse extends AbstractServerHttpResponse {
    private final io.netty.handler.codec.http.HttpHeaders headers;
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private final Duration readTimeout;
    private boolean truncated;

    /** Writing fails with a TimeoutException if the body is silent for this long. One that trickles as long is truncated. */
    CapturedResponse(Duration readTimeout) {
        this(new DefaultHttpHeaders(), readTimeout);
    }

    private CapturedResponse(io.netty.handler.codec.http.HttpHeaders headers, Duration readTimeout) {
        super(new NettyDataBufferFactory(ByteBufAllocator.DEFAULT), new HttpHeaders(new Netty4HeadersAdapter(headers)));
        this.headers = headers;
        this.readTimeout = readTimeout;
    }

    @Nullable
    Duration retryAfter() {
        return RetryRules.retryAfter(getHeaders().getFirst(HttpHeaders.RETRY_AFTER), Instant.now());
    }

    DeliveryOutcome outcome() {
        return new DeliveryOutcome(
                requireNonNullElse(getStatusCode(), HttpStatus.OK).value(),
                getHeaders().getFirst(HttpHeaders.CONTENT_TYPE),
                body.toString(UTF_8),
                truncated,
                getHeaders().getFirst(HttpHeaders.LOCATION));
    }

    /** What {@link NettyAccess} looks for where there is no server. */
    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Spring's signature.
    public <T> T getNativeResponse() {
        return (T) headers;
    }

    @Override
    protected Mono<Void> writeWithInternal(Publisher<? extends DataBuffer> parts) {
        long deadlineNanos = System.nanoTime() + readTimeout.toNanos();
        return Flux.from(parts)
                .doOnNext(part -> {
                    keep(part);
                    truncated |= System.nanoTime() - deadlineNanos > 0;
                })
                .timeout(readTimeout)
                .takeUntil(part -> truncated)
                .then()
                .doOnDiscard(DataBuffer.class, part -> {});
    }

    @Override
    protected Mono<Void> writeAndFlushWithInternal(Publisher<? extends Publisher<? extends DataBuffer>> groups) {
        return writeWithInternal(Flux.from(groups).concatMap(Flux::from, 0));
    }

    @Override
    protected void applyStatusCode() {}

    @Override
    protected void applyHeaders() {}

    @Override
    protected void applyCookies() {}

    private void keep(DataBuffer part) {
        byte[] kept = new byte[Math.min(part.readableByteCount(), DeliveryOutcome.MAX_BODY_BYTES - body.size())];
        truncated |= kept.length < part.readableByteCount();
        part.read(kept);
        body.writeBytes(kept);
        DataBufferUtils.release(part);
    }
}
