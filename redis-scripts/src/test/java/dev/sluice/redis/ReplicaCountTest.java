package dev.sluice.redis;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReplicaCountTest {
    private final ReplicaCount count = new ReplicaCount();

    private static PrimaryInfo primary(String history, int... lags) {
        return PrimaryInfo.parse("master_replid:" + history + "\r\nconnected_slaves:" + lags.length + "\r\n"
                + IntStream.range(0, lags.length)
                        .mapToObj(i -> "slave" + i + ":ip=::1,port=1,state=online,offset=9,lag=" + lags[i] + "\r\n")
                        .collect(Collectors.joining()));
    }

    @Test
    void underSentinelAMissingReplicaIsNeededUntilTheSentinelsRuleOutAFailover() {
        assertThat(count.update(primary("a", 0, 1), false, 0)).isEmpty();
        assertThat(count.update(primary("a", 0, 1), true, 0)).hasValue(2);
        assertThat(count.update(primary("a", 0), false, Long.MAX_VALUE)).hasValue(2);
        assertThat(count.update(primary("a", 0, 30), true, 1)).hasValue(1);
    }

    @Test
    void otherwiseItIsNeededForAsLongAsAFailoverTakes() {
        assertThat(count.update(primary("a", 0), null, 0)).hasValue(1);
        assertThat(count.update(primary("a"), null, ReplicaCount.FAILOVER_NANOS - 1))
                .hasValue(1);
        assertThat(count.update(primary("a"), null, ReplicaCount.FAILOVER_NANOS))
                .hasValue(0);
    }

    @Test
    void aNewReplicaOrANewPrimaryIsBelievedAtOnce() {
        count.update(primary("a", 0), null, 0);
        assertThat(count.update(primary("a", 0, 0), null, 1)).hasValue(2);
        assertThat(count.update(primary("b"), null, 2)).hasValue(0);
    }
}
