package dev.sluice.peers.stock;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

@SpringBootApplication(proxyBeanMethods = false)
public class StockGateway {
    public static void main(String[] arguments) {
        SpringApplication.run(StockGateway.class, arguments);
    }

    @Bean
    KeyResolver headerKey() {
        return exchange -> Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Key"));
    }
}
