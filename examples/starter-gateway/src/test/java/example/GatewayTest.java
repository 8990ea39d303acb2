package example;

import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.web.reactive.server.StatusAssertions;
import org.springframework.test.web.reactive.server.WebTestClient;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class GatewayTest {
    @LocalServerPort
    private int port;

    @Test
    void eachTenantHasALimitOfItsOwn() {
        for (int request = 0; request < 3; request++) {
            statusFor("red.example").isOk();
        }
        statusFor("red.example").isEqualTo(429);
        statusFor("blue.example").isOk();
    }

    private StatusAssertions statusFor(String host) {
        WebTestClient client =
                WebTestClient.bindToServer().baseUrl("http://127.0.0.1:" + port).build();
        return client.get().uri("/hello").header("Host", host).exchange().expectStatus();
    }
}
