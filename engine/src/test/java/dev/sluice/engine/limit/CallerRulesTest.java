package dev.sluice.engine.limit;

import static dev.sluice.engine.fixture.FakeRequest.get;
import static dev.sluice.engine.fixture.LimitBuilder.rate;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.core.store.CounterId;
import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.fixture.LimitBuilder;
import dev.sluice.engine.request.Rejection;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CallerRulesTest {
    private final Limit limit = rate("api", "1/min")
            .key("query:user")
            .plan("pro", "2/min")
            .plan("internal", "unlimited")
            .override("203.0.113.0/24", "3/min")
            .override("203.0.113.128/25", "4/min")
            .override("alice", "5/min")
            .override("monitor", "unlimited")
            .build();

    @ParameterizedTest
    @CsvSource(textBlock = """
            alice,   203.0.113.200, pro,      5
            bob,     203.0.113.200, pro,      4
            bob,     203.0.113.1,   internal, 3
            bob,     192.0.2.1,     pro,      2
            bob,     192.0.2.1,     unknown,  1
            bob,     192.0.2.1,     internal,
            monitor, 203.0.113.1,   pro,
            """)
    void theKeyComesBeforeTheLongestPrefixAndThatBeforeThePlan(String user, String address, String plan, Long size) {
        assertThat(size(
                        limit,
                        get("/?user=" + user)
                                .from(address)
                                .throughTrustedProxy()
                                .with("X-Plan", plan)))
                .isEqualTo(size);
    }

    @Test
    void aPlanHeaderIsBelievedOnlyFromATrustedProxy() {
        assertThat(size(limit, get("/?user=bob").with("X-Plan", "pro"))).isOne();
    }

    @Test
    void aRangeMatchesTheClientAndNeverAKeysText() {
        assertThat(size(limit, get("/?user=203.0.113.1"))).isOne();
    }

    @Test
    void aCounterBelongsToItsKeyWhateverItsSize() {
        CounterId inRange =
                limit.check(get("/?user=bob").from("203.0.113.1"), List.of()).counter();

        assertThat(limit.check(get("/?user=bob"), List.of()).counter()).isEqualTo(inRange);
        assertThat(limit.check(get("/?user=eve").from("203.0.113.1"), List.of()).counter())
                .isNotEqualTo(inRange);
    }

    @Test
    void aJoinedKeyWithAPlusInAPartMatchesNoEntry() {
        Limit joined = rate("api", "1/min")
                .key("query:a+query:b")
                .override("x+y", "2/min")
                .override("x+y+z", "3/min")
                .build();

        assertThat(size(joined, get("/?a=x&b=y"))).isEqualTo(2);
        assertThat(size(joined, get("/?a=x%2By&b=z"))).isOne();
    }

    @Test
    void aPathMatchesInAllItsSpellings() {
        Limit byPath =
                rate("api", "1/min").key("path").override("/Reports", "2/min").build();

        assertThat(size(byPath, get("/REPORTS."))).isEqualTo(2);
    }

    @Test
    void aMissingKeyIsCountedLetThroughOrDeniedAsConfigured() {
        LimitBuilder byUser = rate("api", "1/min").key("ip+query:user");

        assertThat(size(byUser.build(), get("/"))).isOne();
        assertThat(size(byUser.onMissingKey(Limit.OnMissingKey.ALLOW).build(), get("/")))
                .isNull();
        assertThatThrownBy(
                        () -> size(byUser.onMissingKey(Limit.OnMissingKey.DENY).build(), get("/")))
                .hasMessageContaining("'query:user'")
                .isInstanceOfSatisfying(
                        Rejection.class,
                        rejection -> assertThat(rejection.status().code()).isEqualTo(403));
    }

    /** Null for unlimited. */
    private static Long size(Limit limit, FakeRequest request) {
        LimitCheck check = limit.check(request, List.of());
        return check == null ? null : check.rule().quota().count();
    }
}
