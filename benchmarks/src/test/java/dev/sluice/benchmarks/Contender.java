package dev.sluice.benchmarks;

import dev.sluice.redis.fixture.RedisProcess;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;

/** A gateway under measurement, with the Redis processes that work for it. */
record Contender(String name, ProcessHandle process, String origin, List<RedisProcess> stores, double secondsToReady)
        implements AutoCloseable {
    private static final int WARM_UP_ROUND_SECONDS = 4;
    private static final int STEADY_ROUNDS = 3;

    /** On both cores, where the compiler can run beside the load, until the cost has stopped falling. */
    Contender warmed(Load... loads) {
        Cores.pin(process, Cores.BOTH);
        double best = Double.MAX_VALUE;
        for (int steady = 0; steady < STEADY_ROUNDS; ) {
            double cost = Arrays.stream(loads)
                    .mapToDouble(load ->
                            measure(load, WARM_UP_ROUND_SECONDS / loads.length).gateway())
                    .sum();
            steady = cost < best * 0.97 ? 0 : steady + 1;
            best = Math.min(best, cost);
        }
        Cores.pin(process, Cores.GATEWAY);
        return this;
    }

    Cost measure(Load load, int seconds) {
        return measure(() -> load.send(origin, seconds), seconds);
    }

    /** The work returns how many requests it made. */
    Cost measure(LongSupplier work, int seconds) {
        double gatewayBefore = Cores.cpuMicros(process);
        double redisBefore = redisMicros();
        long requests = work.getAsLong();
        return new Cost(
                (Cores.cpuMicros(process) - gatewayBefore) / requests,
                (redisMicros() - redisBefore) / requests,
                (double) requests / seconds);
    }

    int port() {
        return URI.create(origin).getPort();
    }

    private double redisMicros() {
        return stores.stream()
                .mapToDouble(store -> Cores.cpuMicros(store.handle()))
                .sum();
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
        stores.forEach(RedisProcess::close);
    }
}
