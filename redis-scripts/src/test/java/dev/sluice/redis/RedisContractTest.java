package dev.sluice.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.store.Store;
import dev.sluice.core.store.StoreContract;
import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.ManualAcl;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import dev.sluice.redis.fixture.SharedRedis;
import io.lettuce.core.RedisURI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

/** The store's contract, on every way to run Redis. */
@Tag("redis")
class RedisContractTest {
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Deployment extends StoreContract {
        private final Deque<AutoCloseable> opened = new ArrayDeque<>();
        private RedisStore store;

        abstract RedisSettings deploy();

        <T extends AutoCloseable> T closedLater(T resource) {
            opened.push(resource);
            return resource;
        }

        /** A server of this program, as the manual's ACL user on another database than the first. */
        RedisSettings restricted(String program) {
            RedisProcess server = closedLater(RedisProcess.of(program));
            assertThat(server.cli(ManualAcl.command("a database"))).isEqualTo("OK");
            return Stores.server("redis://gateway:secret@" + server.address() + "/1");
        }

        @BeforeAll
        void open() {
            store = closedLater(Stores.open(deploy(), NOW::get));
        }

        @AfterAll
        void close() throws Exception {
            for (AutoCloseable resource : opened) {
                resource.close();
            }
        }

        @Override
        protected Store store() {
            return store;
        }
    }

    @Nested
    class Standalone extends Deployment {
        @Override
        RedisSettings deploy() {
            return Stores.server(SharedRedis.URL);
        }
    }

    @Nested
    class ThreeShards extends Deployment {
        @Override
        RedisSettings deploy() {
            return Stores.cluster(closedLater(new RedisCluster(0)));
        }
    }

    @Nested
    class BehindSentinel extends Deployment {
        @Override
        RedisSettings deploy() {
            return Stores.sentinel(closedLater(new SentinelGroup()));
        }
    }

    @Nested
    class TlsWithAnAclUser extends Deployment {
        @Override
        RedisSettings deploy() {
            int port = Ports.free();
            closedLater(Certificate.LOCALHOST.securedRedis(port));
            return Stores.settings(
                    List.of(RedisURI.create("rediss://gateway:secret@localhost:" + port)),
                    false,
                    Certificate.LOCALHOST.trusted());
        }
    }

    @Nested
    class ShardedBehindOneAddress extends Deployment {
        @Override
        RedisSettings deploy() {
            return Stores.server(closedLater(RedisProcess.wholeCluster()).url());
        }
    }

    @Nested
    @Tag("redis-versions")
    class OldestRedis extends Deployment {
        @Override
        RedisSettings deploy() {
            return restricted("redis-server-6.2");
        }
    }

    @Nested
    @Tag("redis-versions")
    class NewestRedis extends Deployment {
        @Override
        RedisSettings deploy() {
            return restricted("redis-server-8");
        }
    }

    @Nested
    @Tag("valkey")
    class Valkey extends Deployment {
        @Override
        RedisSettings deploy() {
            return restricted("valkey-server");
        }
    }
}
