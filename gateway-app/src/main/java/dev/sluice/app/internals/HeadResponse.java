package dev.sluice.app.internals;

import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Mono;

/**
 * Commits a response to HEAD when its body is written, as a response to GET is. Spring only drops the body, so the
 * status would stay unsent, and open to any later filter that answers a request which it takes for unanswered.
 */
public final class HeadResponse extends ServerHttpResponseDecorator {
    public HeadResponse(ServerHttpResponse response) {
        super(response);
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        return super.writeWith(body).then(Mono.defer(this::setComplete));
    }
}
