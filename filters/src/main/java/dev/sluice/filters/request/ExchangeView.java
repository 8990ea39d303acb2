package dev.sluice.filters.request;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.RequestView;
import dev.sluice.engine.request.ResolvedValues;
import io.netty.channel.EventLoop;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.SslInfo;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Shows the engine a Spring exchange as it is at one step, and finds its {@link RequestContext}. */
public final class ExchangeView implements RequestView {
    private static final String CONTEXT = RequestContext.class.getName();

    private final ServerWebExchange exchange;
    private final RequestContext context;

    private ExchangeView(ServerWebExchange exchange, RequestContext context) {
        this.exchange = exchange;
        this.context = context;
    }

    /** Gives the exchange its context. */
    static ExchangeView begin(ServerWebExchange exchange, Client client, EventLoop loop) {
        RequestContext context = new RequestContext(client, loop, announcesBody(exchange.getRequest()));
        exchange.getAttributes().put(CONTEXT, context);
        ExchangeView view = new ExchangeView(exchange, context);
        context.routeAs(view);
        return view;
    }

    public static ExchangeView of(ServerWebExchange exchange) {
        return new ExchangeView(exchange, contextOf(exchange));
    }

    public static RequestContext contextOf(ServerWebExchange exchange) {
        return exchange.getRequiredAttribute(CONTEXT);
    }

    public ServerWebExchange exchange() {
        return exchange;
    }

    public RequestContext context() {
        return context;
    }

    public ServerHttpRequest request() {
        return exchange.getRequest();
    }

    public ServerHttpResponse response() {
        return exchange.getResponse();
    }

    /** The stock attributes, which every view of one request shares. */
    public Map<String, Object> attributes() {
        return exchange.getAttributes();
    }

    public Route route() {
        return exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
    }

    /** The request as it was routed. */
    public ExchangeView original() {
        return (ExchangeView) context.original();
    }

    /** Whether the client sent a body, or a filter has given the request one. */
    public boolean hasBody() {
        return context.sentBody() || (request() != original().request() && announcesBody(request()));
    }

    /** The exchange, with its request's body changed as it streams. */
    public ServerWebExchange withBody(UnaryOperator<Flux<DataBuffer>> change) {
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(request()) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return change.apply(super.getBody());
                    }
                })
                .build();
    }

    /** Runs the parts' preparations, if they have any, and then the next step on the request's loop. */
    public Mono<Void> whenPrepared(List<KeyPart> parts, Supplier<Mono<Void>> next) {
        for (KeyPart part : parts) {
            Mono<Void> preparation = part.prepare(this);
            if (preparation != null) {
                return preparation
                        .publishOn(Schedulers.fromExecutor(context.loop()))
                        .then(Mono.defer(() -> whenPrepared(parts, next)));
            }
        }
        return next.get();
    }

    @Override
    public Client client() {
        return context.client();
    }

    @Override
    public String method() {
        return request().getMethod().name();
    }

    @Override
    public URI uri() {
        return request().getURI();
    }

    @Override
    public String routedPath() {
        StringJoiner path = new StringJoiner("/", "/", "");
        for (PathContainer.Element element : original().request().getPath().elements()) {
            if (element instanceof PathContainer.PathSegment segment
                    && !segment.valueToMatch().isEmpty()) {
                path.add(segment.valueToMatch());
            }
        }
        return path.toString();
    }

    @Override
    public Set<String> headerNames() {
        return request().getHeaders().headerNames();
    }

    @Override
    public List<String> headers(String name) {
        return request().getHeaders().getOrEmpty(name);
    }

    @Override
    public Map<String, List<String>> allHeaders() {
        Map<String, List<String>> all = new LinkedHashMap<>();
        request().getHeaders().forEach(all::put);
        return all;
    }

    @Override
    public boolean hasUnusualHeaderName() {
        return context.hasUnusualHeaderName();
    }

    @Override
    public List<String> queryValues(String name) {
        return request().getQueryParams().getOrDefault(name, List.of());
    }

    @Override
    public List<String> cookieValues(String name) {
        return request().getCookies().getOrDefault(name, List.of()).stream()
                .map(HttpCookie::getValue)
                .toList();
    }

    @Override
    public Map<String, String> pathVariables() {
        return ServerWebExchangeUtils.getUriTemplateVariables(exchange);
    }

    @Override
    public @Nullable X509Certificate clientCertificate() {
        SslInfo tls = request().getSslInfo();
        X509Certificate[] chain = tls == null ? null : tls.getPeerCertificates();
        return chain == null || chain.length == 0 ? null : chain[0];
    }

    @Override
    public ResolvedValues resolved() {
        return context.resolved();
    }

    private static boolean announcesBody(ServerHttpRequest request) {
        String length = request.getHeaders().getFirst(HttpHeaders.CONTENT_LENGTH);
        return length == null
                ? request.getHeaders().containsHeader(HttpHeaders.TRANSFER_ENCODING)
                : !length.equals("0");
    }
}
