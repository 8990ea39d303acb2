package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.app.fixture.Crowd;
import dev.sluice.core.api.Limits;
import dev.sluice.core.api.NamedLimit;
import dev.sluice.core.api.Permit;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.redis.api.RedisLimits;
import dev.sluice.redis.fixture.RedisProcess;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisAsyncCommands;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The Java API on Redis, beside a script call for each permit through Lettuce. All run in this JVM. */
final class RedisApiSuite {
    private static final int CALLERS = 64;
    private static final int KEYS = 10_000;
    private static final int PER_SECOND = 100_000;

    /** Asks for a permit under a key. */
    private interface Client extends Function<String, CompletableFuture<Boolean>> {}

    private interface Callers {
        void ask(Client client, LongAdder granted, long endNanos);
    }

    private RedisApiSuite() {}

    static void run() {
        Cores.pin(ProcessHandle.current(), Cores.GATEWAY);
        try (RedisProcess redis = Rig.redis();
                Limits limits = RedisLimits.connect(redis.url());
                RedisClient lettuce = RedisClient.create(redis.url())) {
            NamedLimit limit = limits.rate("calls", "user", new TokenBucket(Rate.parse(PER_SECOND + "/s"), PER_SECOND));
            Client sluice = key -> limit.tryAcquireAsync(key).thenApply(Permit::isGranted);
            List<Client> clients = List.of(sluice, scriptCaller(lettuce, 1), scriptCaller(lettuce, CALLERS));

            Table table = new Table(
                    "A permit on Redis: client + Redis, µs",
                    "callers",
                    "Sluice",
                    "a call each, pipelined on one connection",
                    "Sluice's share",
                    "a call each, on " + CALLERS + " connections",
                    "Sluice's share");
            Map<String, Callers> rows = new LinkedHashMap<>();
            rows.put(CALLERS + " futures in flight", RedisApiSuite::futures);
            rows.put(CALLERS + " threads that block", threads(CALLERS));
            rows.put("one thread that blocks", threads(1));
            rows.forEach((name, callers) -> {
                List<Supplier<Cost>> all = clients.stream()
                        .<Supplier<Cost>>map(client -> () -> measure(callers, client, redis))
                        .toList();
                // The first rounds only warm the code.
                Cost.inTurns(all);
                List<Cost> costs = Cost.inTurns(all);
                double own = costs.get(0).total();
                table.row(
                        name,
                        costs.get(0),
                        costs.get(1),
                        own / costs.get(1).total(),
                        costs.get(2),
                        own / costs.get(2).total());
            });
        }
        Cores.pin(ProcessHandle.current(), Cores.BOTH);
    }

    private static Client scriptCaller(RedisClient lettuce, int connections) {
        List<RedisAsyncCommands<String, String>> pool = Stream.generate(
                        () -> lettuce.connect().async())
                .limit(connections)
                .toList();
        String digest = pool.get(0)
                .scriptLoad(Rig.resource(Rig.PEER_SCRIPT))
                .toCompletableFuture()
                .join();
        String rate = "" + PER_SECOND;
        AtomicInteger turn = new AtomicInteger();
        return key -> pool.get(turn.getAndIncrement() % connections)
                .<Boolean>evalsha(digest, ScriptOutputType.BOOLEAN, new String[] {key}, rate, rate)
                .toCompletableFuture();
    }

    private static Cost measure(Callers callers, Client client, RedisProcess redis) {
        int seconds = 2;
        LongSupplier work = () -> {
            LongAdder granted = new LongAdder();
            callers.ask(client, granted, System.nanoTime() + SECONDS.toNanos(seconds));
            return granted.sum();
        };
        return Cost.of(
                work,
                seconds,
                () -> Cores.ownCpuMicros(ProcessHandle.current()),
                () -> Cores.cpuMicros(redis.handle()));
    }

    private static Callers threads(int count) {
        return (client, granted, endNanos) -> Crowd.run(count, thread -> {
            while (System.nanoTime() < endNanos) {
                granted.add(client.apply(anyKey()).join() ? 1 : 0);
            }
        });
    }

    private static void futures(Client client, LongAdder granted, long endNanos) {
        Flux.range(0, CALLERS)
                .flatMap(caller -> Mono.fromFuture(() -> client.apply(anyKey()))
                        .doOnNext(yes -> granted.add(yes ? 1 : 0))
                        .repeat(() -> System.nanoTime() < endNanos)
                        .then())
                .blockLast();
    }

    private static String anyKey() {
        return "user" + ThreadLocalRandom.current().nextInt(KEYS);
    }
}
