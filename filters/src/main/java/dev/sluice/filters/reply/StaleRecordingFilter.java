package dev.sluice.filters.reply;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.reply.StaleRecorder;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.RouteDraft;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Shows a route's responses to the {@link StaleStore} as they stream to the client. */
final class StaleRecordingFilter implements GatewayFilter {
    private final StaleStore store;
    private final String routeId;
    private final List<KeyExpression> callerKeys;
    private final Supplier<List<KeyPart>> parts;

    StaleRecordingFilter(StaleStore store, RouteDraft route) {
        this.store = store;
        this.routeId = route.id();
        this.callerKeys = route.callerKeys();
        // Not until the route is built, when its keys are complete.
        this.parts = SingletonSupplier.of(
                () -> callerKeys.stream().flatMap(key -> key.parts().stream()).toList());
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        boolean isHead = request.method().equals("HEAD");
        // The answer to a request with a body may depend on it.
        if ((!isHead && !request.method().equals("GET")) || request.hasBody()) {
            return chain.filter(exchange);
        }
        return request.whenPrepared(parts.get(), () -> {
            StaleStore.Lookup lookup = store.lookUp(
                    request.original(),
                    routeId + " " + request.route().getUri(),
                    callerKeys.stream().map(key -> key.read(request)).toList());
            request.context().setStaleLookup(lookup);
            return chain.filter(
                    isHead
                            ? exchange
                            : exchange.mutate()
                                    .response(new RecordedResponse(request.response(), request.context(), lookup))
                                    .build());
        });
    }

    private static final class RecordedResponse extends ServerHttpResponseDecorator {
        private final RequestContext context;
        private final StaleStore.Lookup lookup;
        private final boolean gatewayAnswersCors;

        RecordedResponse(ServerHttpResponse response, RequestContext context, StaleStore.Lookup lookup) {
            super(response);
            this.context = context;
            this.lookup = lookup;
            this.gatewayAnswersCors = getHeaders().containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
            beforeCommit(() -> {
                HttpStatusCode status = getStatusCode();
                if (status != null && !context.isAnsweredByGateway()) {
                    lookup.noteStatus(status.value());
                }
                return Mono.empty();
            });
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            StaleRecorder recorder = HttpStatus.OK.equals(getStatusCode()) && !context.isAnsweredByGateway()
                    ? StaleRecorder.start(
                            lookup, NettyAccess.headers(getDelegate()), !gatewayAnswersCors, context::reserveOptional)
                    : null;
            if (recorder == null) {
                return super.writeWith(body);
            }
            Consumer<DataBuffer> append = part -> recorder.append(NettyDataBufferFactory.toByteBuf(part));
            if (!(body instanceof Mono<? extends DataBuffer> whole)) {
                return super.writeWith(Flux.from(body).doOnNext(append).doOnComplete(recorder::finish));
            }
            // As a plain value again, which the server sends in the quickest way.
            return whole.flatMap(bytes -> {
                append.accept(bytes);
                recorder.finish();
                return super.writeWith(Mono.just(bytes));
            });
        }
    }
}
