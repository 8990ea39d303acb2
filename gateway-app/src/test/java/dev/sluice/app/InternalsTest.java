package dev.sluice.app;

import static dev.sluice.app.fixture.Exchanges.ROUTE;
import static dev.sluice.app.fixture.Exchanges.routed;
import static dev.sluice.app.fixture.Exchanges.serve;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.internals.DirectWriteResponse;
import dev.sluice.app.internals.EagerFilters;
import dev.sluice.app.internals.HeadResponse;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.internals.ReadyValues;
import dev.sluice.filters.internals.StockBeans;
import dev.sluice.filters.internals.StockRetries;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.web.context.reactive.AnnotationConfigReactiveWebApplicationContext;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultResponse;
import org.springframework.cloud.client.loadbalancer.LoadBalancerClientsProperties;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.LocalResponseCacheAutoConfiguration;
import org.springframework.cloud.gateway.filter.AdaptCachedBodyGlobalFilter;
import org.springframework.cloud.gateway.filter.ForwardPathFilter;
import org.springframework.cloud.gateway.filter.ForwardRoutingFilter;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.LoadBalancerServiceInstanceCookieFilter;
import org.springframework.cloud.gateway.filter.NettyRoutingFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.filter.RemoveCachedBodyFilter;
import org.springframework.cloud.gateway.filter.WeightCalculatorWebFilter;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.MapPropertySource;
import org.springframework.http.ResponseCookie;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;
import reactor.netty.http.client.HttpClient;

/** What the two {@code internals} packages take for granted. A failure after an upgrade names the class to look at. */
class InternalsTest {
    @Nested
    class OfNettyAccess {
        @Test
        void theServersRequestLiesBelowSpringsAndSharesItsHeaders() {
            serve("GET", exchange -> {
                ServerHttpRequest request = exchange.getRequest();
                NettyAccess.server(request).requestHeaders().remove("Host");

                assertThat(request.getHeaders().getFirst("Host")).isNull();
                assertThat(NettyAccess.server(request.mutate().path("/other").build())
                                .uri())
                        .isEqualTo("/a/../b");
                return Mono.empty();
            });
        }

        @Test
        void theServersResponseIsTheConnectionAndSharesSpringsHeaders() {
            serve("GET", exchange -> {
                ServerHttpResponse response = new ServerHttpResponseDecorator(exchange.getResponse());
                response.getHeaders().set("X-Spring", "1");
                NettyAccess.headers(response).set("X-Netty", "2");

                assertThat(NettyAccess.headers(response).get("X-Spring")).isEqualTo("1");
                assertThat(response.getHeaders().getFirst("X-Netty")).isEqualTo("2");
                assertThat(NettyAccess.channel(NettyAccess.server(response))
                                .eventLoop()
                                .inEventLoop())
                        .isTrue();
                assertThat(NettyAccess.server(response)).isSameAs(NettyAccess.server(exchange.getRequest()));
                return Mono.empty();
            });
        }

        @Test
        void theStockClientLeavesItsConnectionOnTheExchangeWhileABodyIsToCome() {
            NettyRoutingFilter stock = new NettyRoutingFilter(
                    HttpClient.newConnection(),
                    new DefaultListableBeanFactory().getBeanProvider(ResolvableType.forClass(List.class)),
                    new HttpClientProperties());
            try (SocketServer upstream = new SocketServer(socket -> {
                SocketServer.readHead(socket);
                SocketServer.write(socket, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
                SocketServer.readHead(socket);
            })) {
                serve(
                        "GET",
                        exchange -> stock.filter(
                                routed(exchange, upstream.url()),
                                answered -> Mono.defer(() -> {
                                    Connection connection = NettyAccess.stockUpstream(exchange.getAttributes());
                                    assertThat(connection).isNotNull();
                                    exchange.getResponse().getHeaders().clear();
                                    connection.channel().close();
                                    return connection
                                            .onDispose()
                                            .doOnSuccess(closed -> assertThat(
                                                            NettyAccess.stockUpstream(exchange.getAttributes()))
                                                    .isNull());
                                })));
            }
        }
    }

    @Nested
    class OfReadyValues {
        @Test
        void aKnownValueIsReadOnAThreadThatMayNotBlock() {
            assertThat(Mono.fromCallable(() -> ReadyValues.of(Mono.just("known")))
                            .subscribeOn(Schedulers.parallel())
                            .block())
                    .isEqualTo("known");
        }

        @Test
        void nothingElseIsEvaluated() {
            assertThat(ReadyValues.of(Mono.fromSupplier(() -> "computed"))).isNull();
            assertThat(ReadyValues.of(Mono.just("known").map(String::length))).isNull();
            assertThat(ReadyValues.of(Mono.<String>empty())).isNull();
        }

        @Test
        void aPlainStockPredicateAnswersWithAKnownValue() {
            assertThat(ReadyValues.of(ROUTE.getPredicate().apply(null))).isTrue();
        }
    }

    @Nested
    class OfStockRetries {
        private final GatewayFilter retry = new RetryGatewayFilterFactory().apply(config -> config.setRetries(2));
        private final AtomicInteger calls = new AtomicInteger();

        @ParameterizedTest
        @CsvSource({"false, false, 3", "true, false, 3", "false, true, 1", "true, true, 1"})
        void stopMakesRetryAcceptTheOutcome(boolean broken, boolean stop, int expectedCalls) {
            serve("GET", exchange -> failThroughRetry(exchange, broken, stop));

            assertThat(calls).hasValue(expectedCalls);
        }

        @Test
        void resetGivesTheNextRetryItsFullCount() {
            serve(
                    "GET",
                    exchange -> failThroughRetry(exchange, false, true).then(Mono.defer(() -> {
                        StockRetries.reset(exchange.getAttributes());
                        return failThroughRetry(exchange, false, false);
                    })));

            assertThat(calls).hasValue(1 + 3);
        }

        private Mono<Void> failThroughRetry(ServerWebExchange exchange, boolean broken, boolean stop) {
            return retry.filter(
                            exchange,
                            same -> Mono.defer(() -> {
                                calls.incrementAndGet();
                                if (stop) {
                                    StockRetries.stop(exchange.getAttributes());
                                }
                                exchange.getResponse().setRawStatusCode(500);
                                return broken ? Mono.error(new IOException()) : Mono.empty();
                            }))
                    .onErrorComplete(IOException.class);
        }
    }

    @Nested
    class OfStockBeans {
        @Test
        void eachReplacedBeanExistsUnderItsName() {
            try (AnnotationConfigReactiveWebApplicationContext stock =
                    new AnnotationConfigReactiveWebApplicationContext()) {
                stock.getEnvironment()
                        .getPropertySources()
                        .addFirst(new MapPropertySource(
                                "test", Map.of(GatewayKeys.PREFIX + "filter.local-response-cache.enabled", true)));
                stock.register(GatewayAutoConfiguration.class, LocalResponseCacheAutoConfiguration.class);
                // Reads the definitions, and makes no bean.
                stock.refreshForAotProcessing(new RuntimeHints());
                List<String> before = List.of(stock.getBeanDefinitionNames());

                new StockBeans().postProcessBeanDefinitionRegistry(stock);

                assertThat(before)
                        .filteredOn(name -> !stock.containsBeanDefinition(name))
                        .containsExactlyInAnyOrder(
                                "routeDefinitionRouteLocator",
                                "removeForwardedHeadersFilter",
                                "removeXForwardedHeadersFilter",
                                "globalLocalResponseCacheGatewayFilter");
            }
        }

        @Test
        void theStockBindingSkipsRoutesAndDefaultFiltersAndNothingElse() {
            Binder binder = new Binder(new MapConfigurationPropertySource(Map.of(
                    GatewayKeys.ROUTES + "[0].id",
                    "orders",
                    GatewayKeys.DEFAULT_FILTERS + "[0].name",
                    "Retry",
                    GatewayKeys.PREFIX + "fail-on-route-definition-error",
                    false)));
            Function<BindHandler, GatewayProperties> bind =
                    handler -> binder.bind(GatewayProperties.PREFIX, Bindable.of(GatewayProperties.class), handler)
                            .get();

            GatewayProperties all = bind.apply(BindHandler.DEFAULT);
            GatewayProperties rest = bind.apply(StockBeans.skippingRoutes(BindHandler.DEFAULT));

            assertThat(all.getRoutes()).hasSize(1);
            assertThat(all.getDefaultFilters()).hasSize(1);
            assertThat(rest.getRoutes()).isEmpty();
            assertThat(rest.getDefaultFilters()).isEmpty();
            assertThat(rest.isFailOnRouteDefinitionError()).isFalse();
        }
    }

    @Nested
    class OfResponses {
        @ParameterizedTest
        @ValueSource(strings = {"plain", "cookie", "slow action"})
        void aDirectWriteSendsWhatSpringWould(String kind) {
            String direct = serve("GET", exchange -> answer(new DirectWriteResponse(exchange.getResponse()), kind));

            assertThat(direct)
                    .isEqualTo(serve("GET", exchange -> answer(exchange.getResponse(), kind)))
                    .startsWith("HTTP/1.1 201")
                    .containsOnlyOnce("X-Action")
                    .containsIgnoringCase("content-length: 4")
                    .endsWith("body");
        }

        @Test
        void aWholeBodyBypassesSpringsCommit() {
            serve("GET", exchange -> {
                ServerHttpResponse direct = new DirectWriteResponse(exchange.getResponse());
                return answer(direct, "plain").doOnSuccess(sent -> {
                    assertThat(direct.isCommitted()).isTrue();
                    assertThat(exchange.getResponse().isCommitted()).isFalse();
                });
            });
        }

        @ParameterizedTest
        @ValueSource(booleans = {false, true})
        void aResponseToHeadIsCommittedByItsBodyOnlyWithHeadResponse(boolean decorated) {
            String sent = serve("HEAD", exchange -> {
                ServerHttpResponse response =
                        decorated ? new HeadResponse(exchange.getResponse()) : exchange.getResponse();
                return answer(response, "plain")
                        .doOnSuccess(
                                written -> assertThat(response.isCommitted()).isEqualTo(decorated));
            });

            assertThat(sent).startsWith("HTTP/1.1 201").contains("X-Action").endsWith("\r\n\r\n");
        }

        private Mono<Void> answer(ServerHttpResponse response, String kind) {
            response.setRawStatusCode(201);
            if (kind.equals("cookie")) {
                response.addCookie(ResponseCookie.from("a", "b").build());
            } else if (kind.equals("slow action")) {
                response.beforeCommit(
                        () -> Mono.fromRunnable(() -> response.getHeaders().add("X-Saved", "1")));
            }
            response.beforeCommit(() -> {
                response.getHeaders().add("X-Action", "1");
                return Mono.empty();
            });
            return response.writeWith(Mono.just(response.bufferFactory().wrap("body".getBytes(UTF_8))));
        }
    }

    @Nested
    class OfEagerFilters {
        private final LoadBalancerClientFactory balancers =
                new LoadBalancerClientFactory(new LoadBalancerClientsProperties()) {
                    @Override
                    public <T> T getInstance(String name, Class<T> type) {
                        ReactorServiceInstanceLoadBalancer one = request -> Mono.just(
                                new DefaultResponse(new DefaultServiceInstance("one", name, "one.test", 80, false)));
                        return type.cast(one);
                    }

                    @Override
                    public <T> Map<String, T> getInstances(String name, Class<T> type) {
                        return Map.of();
                    }
                };

        private final List<Object> stock = List.of(
                new WeightCalculatorWebFilter(null, null),
                new RemoveCachedBodyFilter(),
                new AdaptCachedBodyGlobalFilter(),
                new ForwardPathFilter(),
                new ForwardRoutingFilter(null),
                new ReactiveLoadBalancerClientFilter(balancers, new GatewayLoadBalancerProperties()),
                new LoadBalancerServiceInstanceCookieFilter(balancers));

        @ParameterizedTest
        @CsvSource({
            "http://upstream.test, false",
            "http://upstream.test, true",
            "lb://orders, false",
            "lb://orders, true"
        })
        void eachSubscribesOnceToTheRestOfItsChainWithoutWaiting(String url, boolean failing) {
            for (Object filter : stock) {
                List<String> steps = new ArrayList<>();
                Function<ServerWebExchange, Mono<Void>> rest = exchange -> {
                    steps.add("asked");
                    return Mono.defer(() -> {
                        steps.add("subscribed");
                        return failing ? Mono.error(new IOException()) : Mono.empty();
                    });
                };
                serve("GET", exchange -> {
                    Mono<Void> run = filter instanceof WebFilter web
                            ? web.filter(exchange, rest::apply)
                            : ((GlobalFilter) filter).filter(routed(exchange, url), rest::apply);

                    assertThat(run.onErrorComplete(IOException.class).toFuture())
                            .as("%s", filter)
                            .isCompleted();
                    assertThat(steps).as("%s", filter).containsExactly("asked", "subscribed");
                    return Mono.empty();
                });
            }
        }

        @Test
        void everyStockFilterOnTheListIsTestedHere() throws IllegalAccessException {
            List<?> known = (List<?>) FieldUtils.readDeclaredStaticField(EagerFilters.class, "KNOWN", true);

            assertThat(known.stream()
                            .<Object>map(type -> type)
                            .filter(type -> !type.toString().contains("dev.sluice")))
                    .containsExactlyInAnyOrderElementsOf(
                            stock.stream().map(Object::getClass).toList());
        }

        @Test
        void aGlobalFilterIsRecognisedInsideTheStockAdapter() {
            GlobalFilter unknown = (exchange, chain) -> chain.filter(exchange).retry(1);
            var handler = new FilteringWebHandler(List.of(new ForwardPathFilter(), unknown), false) {
                List<GatewayFilter> adapted() {
                    return getAllFilters(ROUTE);
                }
            };

            assertThat(handler.adapted())
                    .map(filter -> EagerFilters.includes(
                            filter instanceof OrderedGatewayFilter ordered ? ordered.getDelegate() : filter))
                    .containsExactly(true, false);
        }
    }
}
