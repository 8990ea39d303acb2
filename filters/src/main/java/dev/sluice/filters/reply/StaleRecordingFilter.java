package dev.sluice.filters.reply;

import dev.sluice.filters.key.KeyExpression;
import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.request.NettyResponses;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.route.RouteDraft;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Copies a route's good responses as they stream to the client, where the rules for shared caches allow it. */
final class StaleRecordingFilter implements GatewayFilter, Ordered {
    private static final Set<String> FORBIDDING =
            Set.of("private", "no-store", "no-cache", "must-revalidate", "proxy-revalidate", "s-maxage");
    /** These describe one exchange, not the resource. */
    private static final Pattern NOT_KEPT = Pattern.compile("(?i)transfer-encoding|age|(x-)?ratelimit.*");
    /** These say that the resource is gone, or is no longer this caller's to see. */
    private static final Set<HttpStatusCode> REVOKING =
            Set.of(HttpStatus.UNAUTHORIZED, HttpStatus.FORBIDDEN, HttpStatus.NOT_FOUND, HttpStatus.GONE);

    private final StaleStore responses;
    private final String routeId;
    private final List<KeyExpression> callerKeys;
    private final Supplier<List<KeyPart>> parts;

    StaleRecordingFilter(StaleStore responses, RouteDraft route) {
        this.responses = responses;
        this.routeId = route.id();
        this.callerKeys = route.callerKeys();
        // Not until the route is built, when its keys are complete.
        this.parts = SingletonSupplier.of(
                () -> callerKeys.stream().flatMap(key -> key.parts().stream()).toList());
    }

    /** Outside the filters that rewrite or cache a body, so that it sees what the client sees. */
    @Override
    public int getOrder() {
        return NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 10;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        if (!HttpMethod.GET.equals(exchange.getRequest().getMethod())) {
            return chain.filter(exchange);
        }
        return KeyPart.whenPrepared(parts.get(), exchange, () -> {
            StaleStore.Lookup lookup = responses.begin(
                    exchange,
                    routeId,
                    callerKeys.stream().map(key -> key.read(exchange)).toList());
            return chain.filter(
                    exchange.mutate().response(new Copier(exchange, lookup)).build());
        });
    }

    private static List<String> tokens(HttpHeaders headers, String name) {
        return !headers.containsHeader(name)
                ? List.of()
                : headers.getOrEmpty(name).stream()
                        .flatMap(value -> Arrays.stream(value.split(",")))
                        .map(token -> token.split("=", 2)[0].strip().toLowerCase(Locale.ROOT))
                        .toList();
    }

    private final class Copier extends ServerHttpResponseDecorator {
        private final RequestContext state;
        private final StaleStore.Lookup lookup;
        private final boolean gatewayAnswersCors;

        Copier(ServerWebExchange exchange, StaleStore.Lookup lookup) {
            super(exchange.getResponse());
            this.state = RequestContext.of(exchange);
            this.lookup = lookup;
            this.gatewayAnswersCors = getHeaders().containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
            beforeCommit(this::dropIfRevoked);
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            List<String> directives = tokens(getHeaders(), HttpHeaders.CACHE_CONTROL);
            List<String> vary = vary();
            if (!mayKeep(directives, vary)) {
                return super.writeWith(body);
            }
            StaleBody copied = new StaleBody(state.reserveOptional());
            Consumer<DataBuffer> append = part -> copied.append(NettyDataBufferFactory.toByteBuf(part));
            String kept = headerLines();
            String age = getHeaders().getFirst(HttpHeaders.AGE);
            Duration ageAtArrival =
                    Duration.ofSeconds(age != null && age.matches("\\d{1,9}") ? Long.parseLong(age) : 0);
            Runnable keep = () -> {
                StaleCopy copy = copied.finish(kept, ageAtArrival);
                if (copy != null) {
                    responses.keep(lookup, vary, directives.contains("public"), copy);
                }
            };
            if (!(body instanceof Mono<? extends DataBuffer> whole)) {
                return super.writeWith(Flux.from(body).doOnNext(append).doOnComplete(keep));
            }
            // As a plain value again, which the server sends in the quickest way.
            return whole.flatMap(bytes -> {
                append.accept(bytes);
                keep.run();
                return super.writeWith(Mono.just(bytes));
            });
        }

        private Mono<Void> dropIfRevoked() {
            HttpStatusCode status = getStatusCode();
            if (status != null && REVOKING.contains(status) && !state.isAnsweredByGateway()) {
                responses.drop(lookup);
            }
            return Mono.empty();
        }

        /** An upstream that names the allowed origin varies by it, whether it says so or not. */
        private List<String> vary() {
            List<String> named = tokens(getHeaders(), HttpHeaders.VARY);
            String origin = getHeaders().getAccessControlAllowOrigin();
            return origin == null || origin.equals("*") || named.contains("origin")
                    ? named
                    : Stream.concat(named.stream(), Stream.of("origin")).toList();
        }

        private String headerLines() {
            StringBuilder lines = new StringBuilder(256);
            Matcher notKept = NOT_KEPT.matcher("");
            for (Map.Entry<String, String> header : NettyResponses.headers(getDelegate())) {
                if (!notKept.reset(header.getKey()).matches()
                        && !(gatewayAnswersCors && StaleCopy.isCorsHeader(header.getKey()))) {
                    lines.append(header.getKey())
                            .append(':')
                            .append(header.getValue())
                            .append('\n');
                }
            }
            return lines.toString();
        }

        private boolean mayKeep(List<String> directives, List<String> vary) {
            return HttpStatus.OK.equals(getStatusCode())
                    && !state.isAnsweredByGateway()
                    && getHeaders().getContentLength() <= StaleStore.MAX_BODY_BYTES
                    && !getHeaders().containsHeader(HttpHeaders.SET_COOKIE)
                    && !vary.contains("*")
                    && Collections.disjoint(directives, FORBIDDING)
                    && !tokens(lookup.requestHeaders(), HttpHeaders.CACHE_CONTROL)
                            .contains("no-store")
                    && (directives.contains("public") || !lookup.hasCredentials());
        }
    }
}
