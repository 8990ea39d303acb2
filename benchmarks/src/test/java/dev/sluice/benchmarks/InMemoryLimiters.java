package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.util.concurrent.RateLimiter;
import dev.sluice.core.api.Limits;
import dev.sluice.core.api.NamedLimit;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import io.github.bucket4j.Bucket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** For JMH: one permit of a token bucket that always has one. Guava and Bucket4j know no keys, so they get a map. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class InMemoryLimiters {
    private static final long PER_SECOND = 1_000_000_000;

    @Param({"1", "10000"})
    public int keys;

    private final Limits limits = Limits.inMemory();
    private final NamedLimit sluice =
            limits.rate("calls", "user", new TokenBucket(Rate.parse(PER_SECOND + "/s"), PER_SECOND));
    private final Map<String, RateLimiter> guava = new ConcurrentHashMap<>();
    private final Map<String, Bucket> bucket4j = new ConcurrentHashMap<>();
    private String[] values;

    @Setup
    public void makeKeys() {
        values = IntStream.range(0, keys).mapToObj(i -> "user" + i).toArray(String[]::new);
    }

    @TearDown
    public void close() {
        limits.close();
    }

    @Benchmark
    public boolean sluice() {
        return sluice.tryAcquire(anyKey()).isGranted();
    }

    @Benchmark
    public boolean guava() {
        return guava.computeIfAbsent(anyKey(), key -> RateLimiter.create(PER_SECOND))
                .tryAcquire();
    }

    @Benchmark
    public boolean bucket4j() {
        return bucket4j.computeIfAbsent(
                        anyKey(),
                        key -> Bucket.builder()
                                .addLimit(limit ->
                                        limit.capacity(PER_SECOND).refillGreedy(PER_SECOND, Duration.ofSeconds(1)))
                                .build())
                .tryConsume(1);
    }

    private String anyKey() {
        return values[ThreadLocalRandom.current().nextInt(keys)];
    }
}
