package dev.sluice.app.server;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import dev.sluice.filters.routing.RouteTable;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.function.IntFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/**
 * Sends requests through a limit, a breaker, forwarding and a fallback before the node reports ready, so that neither
 * the first callers nor the first failure wait for classes to load. It uses routes and loopback ports of its own.
 */
final class StartupWarmUp {
    private static final Logger LOG = LoggerFactory.getLogger(StartupWarmUp.class);
    private static final int REQUESTS = 20;
    private static final int FAILING_REQUESTS = 4;
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    private final RouteBuilder builder;
    private final FilteringWebHandler handler;
    private final List<WebFilter> webFilters;
    private final ServerCodecConfigurer codecs;
    private volatile RouteTable table = new RouteTable(List.of(), "");

    StartupWarmUp(
            RouteBuilder builder,
            FilteringWebHandler handler,
            List<WebFilter> webFilters,
            ServerCodecConfigurer codecs) {
        this.codecs = codecs;
        this.builder = builder;
        this.handler = handler;
        this.webFilters = webFilters;
    }

    void run(WarmUpRoutes plan) {
        WebHandler routes = exchange -> table.find(ExchangeView.of(exchange)).flatMap(route -> {
            exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, route);
            return handler.handle(exchange);
        });
        GatewayHttpHandler warmUpHandler =
                new GatewayHttpHandler(webFilters, routes, new ProblemHandler(), unrecorded -> {}, false);
        warmUpHandler.setCodecConfigurer(codecs);
        InetAddress loopback = InetAddress.getLoopbackAddress();
        DisposableServer server = HttpServer.create()
                .host(loopback.getHostAddress())
                .port(0)
                .handle(new ReactorHttpHandlerAdapter(warmUpHandler))
                .bindNow();
        try (ServerSocket silent = new ServerSocket(0, FAILING_REQUESTS, loopback)) {
            IntFunction<String> address = port -> NetUtil.toSocketAddressString(loopback.getHostAddress(), port);
            RawConfig config =
                    plan.config(address.apply(server.port()), address.apply(silent.getLocalPort()), REQUESTS * 3 / 4);
            table = new RouteTable(new ConfiguredRoutes(builder, Flux::empty, event -> {}, config).configured(), "");
            String head = " HTTP/1.1\r\nHost: rehearsal\r\nConnection: close\r\n";
            for (int i = 0; i < REQUESTS / 2; i++) {
                send("GET " + WarmUpRoutes.USUAL + head + "\r\n", server.port());
                send("POST " + WarmUpRoutes.USUAL + head + "Content-Length: 2\r\n\r\n{}", server.port());
            }
            for (int i = 0; i < FAILING_REQUESTS; i++) {
                send("GET " + WarmUpRoutes.FAILING + head + "\r\n", server.port());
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
}
