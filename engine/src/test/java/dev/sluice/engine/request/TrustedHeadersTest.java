package dev.sluice.engine.request;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.fixture.FakeRequest;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TrustedHeadersTest {
    private static final ClientSettings SETTINGS =
            new ClientSettings(new AddressRanges<>(), "X-Forwarded-For", List.of("X-Tenant"), 64);
    private static final Client STRANGER = FakeRequest.get("/").client();
    private static final Client PROXY =
            FakeRequest.get("/").throughTrustedProxy().client();

    private final TrustedHeaders trusted = new TrustedHeaders(SETTINGS, "X-User", false);

    @ParameterizedTest
    @ValueSource(strings = {"X-Forwarded-For", "x-forwarded-proto", "X-Forwarded-Port", "X-User", "X-Tenant"})
    void whatAProxySetsIsBelievedOnlyFromATrustedOne(String name) {
        assertThat(keeps(trusted, name, PROXY)).isTrue();
        assertThat(keeps(trusted, name, STRANGER)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "X-Forwarded-Prefix",
                "Forwarded",
                "X-Real-IP",
                "X-Original-URL",
                "X-Rewrite-URL",
                "X_User",
                "X_Forwarded_For",
                "X.Real.IP"
            })
    void unlistedHeadersAndLookAlikesAreBelievedFromNobody(String name) {
        assertThat(keeps(trusted, name, PROXY)).isFalse();
        assertThat(keeps(trusted, name, STRANGER)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"X-Forwarded-Method", "X-Forwarded-Uri", "X-Forwarded-Host"})
    void theOriginalRequestIsBelievedOnlyInDecisionMode(String name) {
        TrustedHeaders deciding = new TrustedHeaders(SETTINGS, null, true);

        assertThat(keeps(deciding, name, PROXY)).isTrue();
        assertThat(keeps(deciding, name, STRANGER)).isFalse();
        assertThat(keeps(trusted, name, PROXY)).isFalse();
    }

    @Test
    void aPlanHeaderIsReservedWhileARouteReadsIt() {
        trusted.setPlanHeaders(List.of("X-Plan"));
        assertThat(keeps(trusted, "X-Plan", PROXY)).isTrue();
        assertThat(keeps(trusted, "X-Plan", STRANGER)).isFalse();

        trusted.setPlanHeaders(List.of());
        assertThat(keeps(trusted, "X-Plan", STRANGER)).isTrue();
        assertThat(keeps(trusted, "X-User", STRANGER)).isFalse();
    }

    @Test
    void connectionRemovesTheClientsOwnHeadersButNotAProxysOrTheFraming() {
        HttpHeaders headers = new DefaultHttpHeaders()
                .add("Connection", "X-Own, X-User, Host, Content-Length, Idempotency-Key, close");
        Stream.of("X-Own", "X-User", "Host", "Content-Length", "Idempotency-Key")
                .forEach(name -> headers.add(name, "1"));

        trusted.removeUnproven(headers, PROXY);

        assertThat(headers.names()).containsOnly("connection", "X-User", "Host", "Content-Length", "Idempotency-Key");
        assertThat(headers.get("Connection")).isEqualTo("close");
    }

    @ParameterizedTest
    @CsvSource({"X_Key, true", "X-Key, false", "X_User, false"})
    void itSaysWhetherAnUnusualNameIsLeft(String name, boolean left) {
        assertThat(trusted.removeUnproven(new DefaultHttpHeaders().add(name, "1"), STRANGER))
                .isEqualTo(left);
    }

    private static boolean keeps(TrustedHeaders trusted, String name, Client client) {
        HttpHeaders headers = new DefaultHttpHeaders().add(name, "1").add(name, "2");
        trusted.removeUnproven(headers, client);
        return headers.contains(name);
    }
}
