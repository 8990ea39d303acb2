package dev.sluice.filters;

import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.test.web.reactive.server.WebTestClient;
import reactor.core.publisher.Mono;

/** The stock gateway would not start with these beans, since none is primary. */
@SpringBootTest(classes = SeveralBeansTest.Host.class, properties = "spring.config.name=several-beans")
class SeveralBeansTest {
    @SpringBootConfiguration
    @EnableAutoConfiguration
    static class Host {
        @Bean
        KeyResolver tenant() {
            return exchange -> Mono.just("a tenant");
        }

        @Bean
        KeyResolver device() {
            return exchange -> Mono.just("a device");
        }

        @Bean
        Closed closed() {
            return new Closed();
        }
    }

    @Test
    void aRouteNamesItsResolverAndLimiterAmongSeveral(ApplicationContext context) {
        WebTestClient.bindToApplicationContext(context)
                .build()
                .get()
                .uri("/")
                .exchange()
                .expectStatus()
                .isEqualTo(429)
                .expectHeader()
                .valueEquals("X-Closed", "a device");
    }
}
