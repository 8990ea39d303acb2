package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The starter in an application of its own, where the stock gateway finds routes and forwards. */
class StarterEdgeIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final ConfigurableApplicationContext HOST = SpringApplication.run(
            Host.class,
            "--server.port=0",
            "--server.address=127.0.0.1",
            "--logging.level.root=warn",
            "--spring.config.location=file:"
                    + GatewayProcess.write(new Config(UPSTREAM.url())
                            .route("login", "RateLimit=0/s")
                            .route("cached", "RateLimit=2/h", "LocalResponseCache=1m")
                            .rawRoute("id: rest, uri: '${upstream}', filters: ['SetRequestHeader=X-Tenant,public']")));

    private static final Http HTTP =
            new Http(HOST.getEnvironment().getRequiredProperty("local.server.port", Integer.class));

    @EnableAutoConfiguration
    static class Host {
        @Bean
        GlobalFilter signIn() {
            return new SignIn();
        }
    }

    static class SignIn implements GlobalFilter, Ordered {
        @Override
        public int getOrder() {
            return -100;
        }

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            return chain.filter(exchange.mutate()
                    .request(request -> request.header("X-User", "ann"))
                    .build());
        }
    }

    @Test
    void aClientCannotRemoveOrShadowWhatTheHostsFiltersSet() {
        HTTP.raw("GET /headers", "Connection: X-Tenant, X-User", "X_User: forged");

        assertThat(UPSTREAM.received("/headers").get(0).headers().toString())
                .contains("X-Tenant: public", "X-User: ann")
                .doesNotContain("forged");
    }

    @Test
    void neitherASpellingNorTheCacheSkipsALimit() {
        assertThat(HTTP.get("/LOGIN").status()).isEqualTo(429);
        assertThat(HTTP.statuses(3, "/cached")).containsExactly(200, 200, 429);
        assertThat(UPSTREAM.received("/cached")).hasSize(1);
    }
}
