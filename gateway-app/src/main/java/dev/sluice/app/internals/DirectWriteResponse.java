package dev.sluice.app.internals;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.internals.ReadyValues;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Supplier;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/**
 * Sends a body that is already whole straight to the server. Spring's response would first run its commit through a
 * dozen Reactor operators; everything but this usual case is still left to it.
 */
public final class DirectWriteResponse extends ServerHttpResponseDecorator {
    private final Queue<Supplier<? extends Mono<Void>>> commitActions = new ArrayDeque<>(2);
    private volatile boolean sent;
    private boolean springHasActions;

    public DirectWriteResponse(ServerHttpResponse response) {
        super(response);
    }

    @Override
    public void beforeCommit(Supplier<? extends Mono<Void>> action) {
        commitActions.add(action);
    }

    @Override
    public boolean isCommitted() {
        return sent || super.isCommitted();
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        DataBuffer bytes = ReadyValues.of(body);
        if (bytes == null
                || isCommitted()
                || !ranCommitActions()
                || !getCookies().isEmpty()) {
            return spring().writeWith(body);
        }
        sent = true;
        HttpServerResponse response = getNativeResponse(getDelegate());
        if (response.hasSentHeaders()) {
            // The server has answered a malformed request by itself.
            DataBufferUtils.release(bytes);
            return Mono.empty();
        }
        return response.status(requireNonNull(getStatusCode()).value())
                .sendObject(NettyDataBufferFactory.toByteBuf(bytes))
                .then();
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return spring().writeAndFlushWith(body);
    }

    @Override
    public Mono<Void> setComplete() {
        return sent ? Mono.empty() : spring().setComplete();
    }

    /** Stops at an action that has work to wait for, such as saving a session, and leaves that work to Spring. */
    @SuppressWarnings("ReferenceEquality") // There is only one empty Mono.
    private boolean ranCommitActions() {
        while (!commitActions.isEmpty()) {
            Mono<Void> work = commitActions.remove().get();
            if (work != Mono.<Void>empty()) {
                super.beforeCommit(() -> work);
                springHasActions = true;
                return false;
            }
        }
        return !springHasActions;
    }

    private ServerHttpResponse spring() {
        while (!commitActions.isEmpty()) {
            springHasActions = true;
            super.beforeCommit(commitActions.remove());
        }
        return getDelegate();
    }
}
