package dev.sluice.app.server;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.app.routing.RouteIndex;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/**
 * Sends requests through a limit, a breaker and forwarding before the node reports ready, so that the first callers do
 * not wait for classes to load. It uses routes of its own on a loopback port of its own, and touches no upstream.
 */
final class Rehearsal {
    private static final Logger LOG = LoggerFactory.getLogger(Rehearsal.class);
    private static final int REQUESTS = 20;
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private final RouteBuilder builder;
    private final FilteringWebHandler handler;
    private final List<WebFilter> webFilters;
    private final ServerCodecConfigurer codecs;
    private volatile RouteIndex index = new RouteIndex(List.of(), "");

    Rehearsal(
            RouteBuilder builder,
            FilteringWebHandler handler,
            List<WebFilter> webFilters,
            ServerCodecConfigurer codecs) {
        this.codecs = codecs;
        this.builder = builder;
        this.handler = handler;
        this.webFilters = webFilters;
    }

    /** The given filters follow the limit; a request that they send to /back is answered there. */
    void run(List<String> filters) {
        WebHandler routes = exchange -> index.find(exchange).flatMap(route -> {
            exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, route);
            return handler.handle(exchange);
        });
        Front stage = new Front(webFilters, routes, new ProblemHandler(), false);
        stage.setCodecConfigurer(codecs);
        InetAddress loopback = InetAddress.getLoopbackAddress();
        DisposableServer server = HttpServer.create()
                .host(loopback.getHostAddress())
                .port(0)
                .handle(new ReactorHttpHandlerAdapter(stage))
                .bindNow();
        try {
            index = new RouteIndex(
                    routes(NetUtil.toSocketAddressString(loopback.getHostAddress(), server.port()), filters), "");
            String head = " /front HTTP/1.1\r\nHost: rehearsal\r\nConnection: close\r\n";
            for (int i = 0; i < REQUESTS; i++) {
                send(i % 2 == 0 ? "GET" + head + "\r\n" : "POST" + head + "Content-Length: 2\r\n\r\n{}", server.port());
            }
        } catch (IOException e) {
            LOG.warn("The request path could not be warmed up: {}", e.toString());
        } finally {
            server.disposeNow();
        }
    }

    private static void send(String request, int port) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout((int) PATIENCE.toMillis());
            socket.getOutputStream().write(request.getBytes(US_ASCII));
            socket.getInputStream().transferTo(OutputStream.nullOutputStream());
        }
    }

    private List<Route> routes(String address, List<String> filters) {
        String id = "rehearsal-" + UUID.randomUUID();
        Map<String, Object> routes = new HashMap<>();
        BiConsumer<String, String> set = (key, value) -> routes.put(GatewayKeys.ROUTES + key, value);
        set.accept("[0].id", id);
        set.accept("[0].uri", "http://" + address);
        set.accept("[0].predicates[0]", "Path=/front");
        set.accept("[0].filters[0]", "RateLimit=" + REQUESTS * 3 / 4 + "/2s");
        for (int i = 0; i < filters.size(); i++) {
            set.accept("[0].filters[" + (i + 1) + "]", filters.get(i));
        }
        set.accept("[1].id", id + "-back");
        set.accept("[1].uri", "no://op");
        set.accept("[1].filters[0]", "SetStatus=200");
        ConfigurableEnvironment environment = new AbstractEnvironment() {};
        environment.getPropertySources().addFirst(new MapPropertySource("rehearsal", routes));
        return new ConfiguredRoutes(builder, Flux::empty, event -> {}, new RawConfig(environment)).configured();
    }
}
