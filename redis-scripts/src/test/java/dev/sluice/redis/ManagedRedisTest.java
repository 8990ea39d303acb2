package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.ManualAcl;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What managed services do differently. */
@Tag("redis")
class ManagedRedisTest {
    @Test
    void aNodeThatAnnouncesItsAddressMustShowACertificateForAConfiguredHost() {
        int port = Ports.free();
        Certificate certificate = Certificate.LOCALHOST;
        try (RedisProcess node = RedisProcess.wholeCluster(
                        certificate.settings(port), "tls-cluster yes", "cluster-announce-ip 127.0.0.1");
                RedisStore named = Stores.open(tlsCluster("localhost:" + port));
                RedisStore unnamed = Stores.open(tlsCluster("127.0.0.1:" + port))) {
            assertThat(node.cli("cluster nodes")).contains("127.0.0.1:");
            assertThat(admitted(named, charge("key", perHour(3)), 9)).isEqualTo(3);
            assertThat(unnamed.failure()).get().asString().contains("subject alternative names");
        }
    }

    @Test
    void aChangedPasswordFileReachesOpenAndNewConnections() throws IOException {
        Path file = Files.writeString(Processes.scratchFolder().resolve("password"), "secret\n");
        try (RedisProcess redis = RedisProcess.redis()) {
            redis.cli(ManualAcl.command());
            RedisURI uri = RedisURI.builder(RedisURI.create(redis.url()))
                    .withAuthentication(new PasswordFile("gateway", file))
                    .build();
            try (RedisStore store = Stores.open(Stores.settings(List.of(uri), false, SslOptions.create()))) {
                redis.cli("acl setuser gateway resetpass >second");
                Files.writeString(file, "second\n");
                await().until(() -> redis.info("cmdstat_auth").matches("calls=2,.*failed_calls=0"));

                Files.delete(file);
                redis.cli("client kill user gateway");
                await().ignoreExceptions().until(() -> admitted(store, charge("key", perHour(3)), 1) == 1);
            }
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new PasswordFile(null, file))
                .withMessageContaining(file + " cannot be read");
    }

    @Test
    void aPolicyThatEvictsIsReportedUntilItIsChanged() {
        try (RedisProcess redis = RedisProcess.redis("maxmemory-policy volatile-lru");
                RedisStore store = Stores.open(Stores.server(redis.url()))) {
            assertThat(store.evictionRisk()).get().asString().contains("volatile-lru", "noeviction");

            redis.cli("config set maxmemory-policy noeviction");
            await().until(() -> store.evictionRisk().isEmpty());
        }
    }

    @Test
    void limitsWorkForAUserWhoMayNotReadInfo() {
        try (RedisProcess redis = RedisProcess.redis("user default on nopass ~* &* +@all -info");
                RedisStore store = Stores.open(Stores.server(redis.url()))) {
            assertThat(admitted(store, charge("key", perHour(3)), 9)).isEqualTo(3);
            assertThat(store.evictionUnknown()).get().asString().contains("INFO");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"evalsha", "eval", "time", "set"})
    void aRefusedCommandIsNamed(String command) {
        try (RedisProcess redis = RedisProcess.redis("user default on nopass ~* &* +@all -" + command);
                RedisStore store = Stores.open(Stores.server(redis.url()))) {
            assertThat(store.failure()).get().asString().containsPattern("(?i)\\b" + command + "\\b");
        }
    }

    private static RedisSettings tlsCluster(String seed) {
        return Stores.settings(List.of(RedisURI.create("rediss://" + seed)), true, Certificate.LOCALHOST.trusted());
    }
}
