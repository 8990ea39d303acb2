package dev.sluice.app.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.app.observe.RefusedCallers;
import dev.sluice.app.observe.RequestMeters;
import dev.sluice.core.store.Rule;
import dev.sluice.filters.autoconfigure.LimitStore;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.routing.CurrentRoutes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointProperties;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextType;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ClassPathResource;
import org.springframework.http.MediaType;
import org.springframework.http.MediaTypeFactory;
import org.springframework.util.StringUtils;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** What only the admin port has: its guard, the API and the dashboard. */
@ManagementContextConfiguration(value = ManagementContextType.CHILD, proxyBeanMethods = false)
class AdminContext {
    private static final int CALLERS_SHOWN = 15;
    private static final String UPLOT = "META-INF/resources/webjars/uplot/1.6.30/dist/";

    @Bean
    AdminGuard adminGuard(Settings settings, WebEndpointProperties actuator) {
        return new AdminGuard(settings.adminToken(), actuator.getBasePath());
    }

    @Bean
    RouterFunction<ServerResponse> adminApi(
            CurrentRoutes routes,
            LimitStore store,
            Settings settings,
            RequestMeters requests,
            RefusedCallers callers,
            Optional<DurableQueue> queue) {
        QueuesApi queues = new QueuesApi(queue);
        LimitsApi limits =
                new LimitsApi(routes, store.store(), settings.clients().ipv6Prefix());
        BreakersApi breakers = new BreakersApi(routes);
        String node = requireNonNullElse(System.getenv("HOSTNAME"), "this node");
        return RouterFunctions.route()
                .GET("/actuator/limits", request -> json(limits.list()))
                .GET(
                        "/actuator/limits/{route}/{name}",
                        request -> limits.apply(request, Rule.Mode.PEEK).flatMap(AdminContext::json))
                .DELETE(
                        "/actuator/limits/{route}/{name}",
                        request -> limits.apply(request, Rule.Mode.RESET).flatMap(AdminContext::json))
                .GET("/actuator/breakers", request -> json(breakers.list()))
                .PUT(
                        "/actuator/breakers/{name}/{mode}",
                        request -> json(breakers.force(request.pathVariable("name"), request.pathVariable("mode"))))
                .GET(
                        "/actuator/queues",
                        request -> queues.summary(request.queryParam("after")).flatMap(AdminContext::json))
                .PUT(
                        "/actuator/queues/dead-letters/{id}/retry",
                        request ->
                                queues.settle(request.pathVariable("id"), true).flatMap(AdminContext::json))
                .DELETE(
                        "/actuator/queues/dead-letters/{id}",
                        request ->
                                queues.settle(request.pathVariable("id"), false).flatMap(AdminContext::json))
                .DELETE(
                        "/actuator/queues/routes/{route}",
                        request -> queues.abandon(request.pathVariable("route")).flatMap(AdminContext::json))
                .GET(
                        "/actuator/overview",
                        request -> json(Map.of(
                                "node",
                                node,
                                "hasQueue",
                                queues.exists(),
                                "store",
                                StoreHealth.details(store),
                                "routes",
                                requests.totals(),
                                "breakers",
                                breakers.list(),
                                "callers",
                                callers.top(CALLERS_SHOWN))))
                .build();
    }

    /** The files are read once here, since reading one from the jar would block an event loop. */
    @Bean
    RouterFunction<ServerResponse> dashboard() throws IOException {
        RouterFunctions.Builder pages = RouterFunctions.route();
        for (String file : List.of(
                "dashboard/index.html",
                "dashboard/dashboard.css",
                "dashboard/dashboard.js",
                UPLOT + "uPlot.iife.min.js",
                UPLOT + "uPlot.min.css")) {
            byte[] content = new ClassPathResource(file).getContentAsByteArray();
            MediaType type = MediaTypeFactory.getMediaType(file).orElseThrow();
            pages.GET(
                    file.endsWith(".html") ? "/" : "/" + StringUtils.getFilename(file),
                    request -> ServerResponse.ok().contentType(type).bodyValue(content));
        }
        return pages.build();
    }

    private static Mono<ServerResponse> json(Object body) {
        return ServerResponse.ok().contentType(MediaType.APPLICATION_JSON).bodyValue(body);
    }
}
