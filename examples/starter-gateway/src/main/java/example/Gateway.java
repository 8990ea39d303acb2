package example;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** A gateway of your own, whose limit counts by tenant: the first label of the host name. */
@SpringBootApplication
public class Gateway {
    public static void main(String[] arguments) {
        SpringApplication.run(Gateway.class, arguments);
    }

    @Bean
    KeyResolver tenant() {
        return exchange ->
                Mono.justOrEmpty(exchange.getRequest().getURI().getHost()).map(host -> host.split("\\.", 2)[0]);
    }
}
