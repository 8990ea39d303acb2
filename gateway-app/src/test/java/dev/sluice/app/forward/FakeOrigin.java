package dev.sluice.app.forward;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.forward.FakeNetwork.Peer;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

/** Real calls and pools, whose connections lead to peers that the test plays. */
final class FakeOrigin implements AutoCloseable {
    static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

    final FakeNetwork network = new FakeNetwork();
    final HttpClientProperties properties = new HttpClientProperties();
    final List<Peer> connections = new ArrayList<>();

    /** What becomes of each attempt to connect. */
    Consumer<Promise<UpstreamConnection>> onDial = this::accept;

    final EventLoop loop = network.open().channel.eventLoop();
    private final List<UpstreamCall> calls = new ArrayList<>();
    private final ConnectionPools pools = new ConnectionPools(
            new UpstreamDialer(HttpClient.newConnection(), properties, false) {
                @Override
                Future<UpstreamConnection> dial(Origin origin, int timeoutMillis, DialQueue queue) {
                    Promise<UpstreamConnection> dialled = queue.loop().newPromise();
                    queue.add(() -> onDial.accept(dialled));
                    return dialled;
                }
            },
            properties.getPool());

    private void accept(Promise<UpstreamConnection> dialled) {
        Peer peer = network.open();
        connections.add(peer);
        dialled.trySuccess(UpstreamConnection.http1(peer.channel, new HttpDecoderConfig()));
    }

    Peer newest() {
        return connections.get(connections.size() - 1);
    }

    Call get() {
        return call("GET");
    }

    Call call(String method) {
        return new Call(method, null, -1, false);
    }

    Call handshake() {
        return new Call("GET", null, -1, true);
    }

    /** A negative length makes it chunked. */
    Call post(long length, Flux<String> body) {
        return new Call("POST", body, length, false);
    }

    /** Makes a whole call, and returns the connection that it took. */
    Peer exchange(String method, String response) {
        connections.forEach(Peer::received);
        Call call = call(method);
        Peer used = connections.stream()
                .filter(peer -> !peer.received().isEmpty())
                .findFirst()
                .orElseThrow();
        used.send(response);
        assertThat(call.body()).isCompleted();
        return used;
    }

    Peer exchange() {
        return exchange("GET", OK);
    }

    @Override
    public void close() {
        calls.forEach(UpstreamCall::abort);
        network.close();
    }

    final class Call {
        final UpstreamCall upstream;
        final CompletableFuture<Void> head;

        private Call(String method, Flux<String> body, long length, boolean webSocket) {
            HttpRequest request = body == null
                    ? new DefaultFullHttpRequest(
                            HttpVersion.HTTP_1_1, HttpMethod.valueOf(method), "/", Unpooled.EMPTY_BUFFER)
                    : new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.valueOf(method), "/");
            if (body != null) {
                request.headers()
                        .set(length < 0 ? "transfer-encoding" : "content-length", length < 0 ? "chunked" : length);
            }
            NettyDataBufferFactory buffers = new NettyDataBufferFactory(ByteBufAllocator.DEFAULT);
            upstream = new UpstreamCall(
                    new UpstreamRequest(
                            new Origin(false, "upstream.test", webSocket),
                            request,
                            body == null ? null : body.map(part -> buffers.wrap(network.buffer(part))),
                            null,
                            Attempts.isIdempotent(method),
                            properties.isCompression(),
                            1000,
                            MemoryBudget.NODE::necessary),
                    pools,
                    loop);
            calls.add(upstream);
            head = Mono.create(upstream::start).toFuture();
            network.settle();
        }

        int status() {
            assertThat(head).isCompleted();
            return upstream.response().status().code();
        }

        /** As the caller is told of it. */
        UpstreamException failure() {
            assertThat(head).isCompletedExceptionally();
            Throwable cause = head.handle((none, error) -> error).join();
            return cause instanceof UpstreamException failure ? failure : UpstreamException.broken(cause);
        }

        Flux<String> parts(ResponseBodyReader.Outlet client) {
            assertThat(head).isCompleted();
            return upstream.download().stream(client).map(part -> {
                String text = part.toString(ISO_8859_1);
                part.release();
                return text;
            });
        }

        CompletableFuture<String> body() {
            CompletableFuture<String> body = parts(ResponseBodyReader.Outlet.BOTTOMLESS)
                    .collect(Collectors.joining())
                    .toFuture();
            network.settle();
            return body;
        }

        void hangUp() {
            head.cancel(false);
            upstream.abort();
            network.settle();
        }
    }
}
