package dev.sluice.engine;

import static dev.sluice.engine.fixture.LimitBuilder.rate;
import static dev.sluice.engine.fixture.LimitBuilder.slots;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.engine.fixture.LimitBuilder;
import dev.sluice.engine.limit.Limit;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.ZoneOffset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LimitHeadersTest {
    private final TestNode node = new TestNode();

    @Test
    void aRefusalHasTheHeadersThatTheManualShows() {
        Limit limit = LimitBuilder.of("api", new FixedWindow(Rate.parse("5/min"), ZoneOffset.UTC))
                .build();
        node.room(limit);
        node.advance(18_000);

        assertThat(node.send(limit).headers().entries())
                .map(header -> entry(header.getKey(), header.getValue()))
                .containsExactly(
                        entry("RateLimit-Policy", "\"api\";q=5;w=60"),
                        entry("RateLimit", "\"api\";r=0;t=42"),
                        entry("X-RateLimit-Limit", "5"),
                        entry("X-RateLimit-Remaining", "0"),
                        entry("X-RateLimit-Reset", "42"));
    }

    @Test
    void theResetCountsFromWhenTheResponseBegins() {
        TestNode.Call call = node.send(rate("api", "1/min").build());

        node.advance(10_000);

        assertThat(call.headers().get("RateLimit")).isEqualTo("\"api\";r=0;t=50");
    }

    @Test
    void aPolicyHasAWindowOnlyIfThatIsWholeSeconds() {
        HttpHeaders headers = node.send(
                        LimitBuilder.of("burst", new TokenBucket(Rate.parse("10/s"), 50))
                                .build(),
                        rate("brief", "2/500ms").build(),
                        LimitBuilder.of("month", new FixedWindow(Rate.parse("9/month"), ZoneOffset.UTC))
                                .build(),
                        slots("in-flight", 3).build())
                .headers();

        assertThat(headers.get("RateLimit-Policy"))
                .isEqualTo(
                        "\"burst\";q=10;w=1, \"brief\";q=2, \"month\";q=9, \"in-flight\";q=3;qu=\"concurrent-requests\"");
        assertThat(headers.get("RateLimit")).endsWith("\"in-flight\";r=2");
    }

    @Test
    void aRateOfZeroHasNoReset() {
        HttpHeaders headers = node.send(rate("closed", "0/s").build()).headers();

        assertThat(headers.get("RateLimit")).isEqualTo("\"closed\";r=0");
        assertThat(headers.get("X-RateLimit-Reset")).isNull();
    }

    @Test
    void theLegacyHeadersShowARefusalBeforeTheFewestRemaining() {
        Limit dear = rate("dear", "9/min").cost(5).build();
        Limit cheap = rate("cheap", "2/min").build();

        assertThat(node.send(dear, cheap).headers().get("X-RateLimit-Limit")).isEqualTo("2");
        assertThat(node.send(dear, cheap).headers().get("X-RateLimit-Limit")).isEqualTo("9");
    }

    @Test
    void theUpstreamsDraftHeadersAreKeptAndItsLegacyOnesReplaced() {
        HttpHeaders upstreams =
                new DefaultHttpHeaders().add("RateLimit", "\"db\";r=7").add("X-RateLimit-Limit", "99");

        HttpHeaders headers = node.send(slots("in-flight", 3).build()).headers(upstreams);

        assertThat(headers.getAll("RateLimit")).containsExactly("\"db\";r=7, \"in-flight\";r=2");
        assertThat(headers.getAll("X-RateLimit-Limit")).containsExactly("3");
    }

    @Test
    void aCorsResponseExposesThem() {
        HttpHeaders cors = new DefaultHttpHeaders()
                .add("Access-Control-Allow-Origin", "*")
                .add("Access-Control-Expose-Headers", "ETag");

        HttpHeaders headers = node.send(rate("api", "1/s").build()).headers(cors);

        assertThat(headers.get("Access-Control-Expose-Headers").split(", "))
                .contains(
                        "ETag",
                        "Retry-After",
                        "RateLimit",
                        "RateLimit-Policy",
                        "X-RateLimit-Limit",
                        "X-RateLimit-Remaining",
                        "X-RateLimit-Reset");
    }

    @Test
    void shadowLimitsAndExemptionsSetNone() {
        Limit exempting =
                rate("api", "1/s").override("192.0.2.0/24", "unlimited").build();

        assertThat(node.send(rate("trial", "1/s").shadow().build(), exempting)
                        .headers()
                        .names())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"ALL, true, true", "IETF, true, false", "LEGACY, false, true", "NONE, false, false"})
    void theSettingChoosesTheFamiliesButNotRetryAfter(LimitHeaders.Style style, boolean ietf, boolean legacy) {
        TestNode styled = new TestNode(style, store -> store);
        Limit limit = rate("api", "1/s").build();
        styled.send(limit);

        TestNode.Call call = styled.send(limit);

        assertThat(call.headers().names()).hasSize((ietf ? 2 : 0) + (legacy ? 3 : 0));
        assertThat(call.refused().refusal().retryAfter()).containsEntry("Retry-After", "1");
    }
}
