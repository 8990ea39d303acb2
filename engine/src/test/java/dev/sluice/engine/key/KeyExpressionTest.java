package dev.sluice.engine.key;

import static dev.sluice.engine.fixture.FakeRequest.get;
import static dev.sluice.engine.fixture.LimitBuilder.keyOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.core.store.CounterId;
import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.request.Rejection;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyExpressionTest {
    @Test
    void anIpv6NetworkIsOneClient() {
        CounterId counter = counter("ip", get("/").from("2001:db8:0:1::1"));

        assertThat(counter("ip", get("/").from("2001:db8:0:1:ffff::2"))).isEqualTo(counter);
        assertThat(counter("ip", get("/").from("2001:db8:0:2::1"))).isNotEqualTo(counter);
    }

    @Test
    void allCallersOfARouteCountTogether() {
        assertThat(counter("route", get("/a")))
                .isEqualTo(counter("route", get("/b").from("192.0.2.2")));
    }

    @ParameterizedTest
    @CsvSource({"Shop.Test, shop.test", "shop.test:8080, shop.test", "shop.test.:80, shop.test"})
    void aHostHasNoCasePortOrFinalDot(String sent, String value) {
        assertThat(keyOf("host").read(get("/").with("Host", sent)).values()).containsExactly(value);
    }

    @Test
    void headCountsAsGet() {
        assertThat(counter("method", new FakeRequest("HEAD", "/")))
                .isEqualTo(counter("method", get("/")))
                .isNotEqualTo(counter("method", FakeRequest.post("/")));
    }

    @ParameterizedTest
    @CsvSource({
        "/API/Login",
        "/api%2Flogin",
        "/api%5Clogin",
        "/api%252Flogin",
        "/api/login.",
        "/api/login%20",
        "/api/login%3Fx"
    })
    void aPathsOtherSpellingsCountWithIt(String spelling) {
        assertThat(counter("path", get(spelling)))
                .isEqualTo(counter("path", get("/api/login")))
                .isNotEqualTo(counter("path", get("/api/logout")));
    }

    @Test
    void aPathVariableKeepsItsCase() {
        CounterId counter = counter("path-var:id", get("/").withVariable("id", "aB"));

        assertThat(counter("path-var:id", get("/").withVariable("id", "aB."))).isEqualTo(counter);
        assertThat(counter("path-var:id", get("/").withVariable("id", "ab"))).isNotEqualTo(counter);
    }

    @Test
    void aHeaderCountsInEachOfItsSpellings() {
        assertThat(keyOf("header:x-key").read(get("/").with("X_Key", "a")).values())
                .containsExactly("a");
    }

    @Test
    void twoDifferentValuesGet400() {
        assertAmbiguous("header:x-key", get("/").with("X-Key", "a").with("X-Key", "b"));
        assertAmbiguous("header:x-key", get("/").with("X-Key", "a").with("X_Key", "b"));
        assertAmbiguous("query:key", get("/?key=a&key=b"));
        assertAmbiguous("query:key", get("/?key=&key=b"));
        assertAmbiguous("cookie:key", get("/").withCookie("key", "a").withCookie("key", "b"));
    }

    @Test
    void oneValueSentTwiceIsThatValue() {
        assertThat(keyOf("query:key").read(get("/?key=a&key=a")).values()).containsExactly("a");
    }

    @ParameterizedTest
    @CsvSource({"/", "/?key=", "/?key"})
    void theAddressStandsInForAMissingPartAndIsCountedApartFromRealKeys(String target) {
        Key key = keyOf("query:key").read(get(target));

        assertThat(key.missing()).isEqualTo("query:key");
        assertThat(key.values()).containsExactly("192.0.2.1");
        assertThat(key.counter())
                .isNotEqualTo(counter("query:key", get("/?key=192.0.2.1")))
                .isNotEqualTo(counter("query:key", get(target).from("192.0.2.2")));
    }

    @Test
    void joinedPartsCannotRunIntoEachOther() {
        assertThat(Stream.of("/?a=x%2By&b=z", "/?a=x&b=y%2Bz", "/?a=xy&b=z", "/?a=x&b=yz")
                        .map(target -> counter("query:a+query:b", get(target))))
                .doesNotHaveDuplicates();
    }

    @Test
    void whatCouldBeACredentialIsShownMasked() {
        KeyExpression key = keyOf("ip+header:x-key");

        assertThat(key.display(key.read(get("/").with("X-Key", "0123456789abwxyz"))))
                .startsWith("192.0.2.1+••••wxyz #");
        assertThat(key.display(key.read(get("/").with("X-Key", "short")))).startsWith("192.0.2.1+•••• #");
    }

    private static void assertAmbiguous(String key, FakeRequest request) {
        assertThatThrownBy(() -> counter(key, request))
                .isInstanceOfSatisfying(
                        Rejection.class,
                        rejection -> assertThat(rejection.status().code()).isEqualTo(400));
    }

    private static CounterId counter(String key, FakeRequest request) {
        return keyOf(key).read(request).counter();
    }
}
