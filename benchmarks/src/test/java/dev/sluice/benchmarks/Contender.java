package dev.sluice.benchmarks;

import dev.sluice.redis.fixture.RedisProcess;
import java.net.URI;
import java.util.Arrays;
import java.util.List;

/** A gateway under measurement, with the Redis processes that work for it. */
record Contender(String name, ProcessHandle process, String origin, List<RedisProcess> stores, double secondsToReady)
        implements AutoCloseable {
    private static final int WARM_UP_ROUND_SECONDS = 4;
    private static final int STEADY_ROUNDS = 3;

    /** For a new JVM. */
    Contender warmed(Work... works) {
        return warmed(WARM_UP_ROUND_SECONDS / works.length, works);
    }

    /** For a warm JVM that meets other work. */
    Contender rewarmed(Work work) {
        return warmed(work.shortestRoundSeconds(), work);
    }

    Contender overTls() {
        return new Contender(name, process, origin.replace("http:", "https:"), stores, secondsToReady);
    }

    Cost measure(Work work, int seconds) {
        return Cost.of(
                () -> work.send(origin, seconds),
                seconds,
                () -> Cores.cpuMicros(process),
                () -> stores.stream()
                        .mapToDouble(store -> Cores.cpuMicros(store.handle()))
                        .sum());
    }

    Cost median(Work work) {
        return Cost.inTurns(List.of(this), work, work.shortestRoundSeconds()).get(0);
    }

    int port() {
        return URI.create(origin).getPort();
    }

    /** On both cores, where the compiler can run beside the load, until the cost has stopped falling. */
    private Contender warmed(int roundSeconds, Work... works) {
        Cores.pin(process, Cores.BOTH);
        double best = Double.MAX_VALUE;
        for (int steady = 0; steady < STEADY_ROUNDS; ) {
            double cost = Arrays.stream(works)
                    .mapToDouble(work -> measure(work, roundSeconds).gateway())
                    .sum();
            steady = cost < best * 0.97 ? 0 : steady + 1;
            best = Math.min(best, cost);
        }
        Cores.pin(process, Cores.GATEWAY);
        return this;
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
        stores.forEach(RedisProcess::close);
    }
}
