package dev.sluice.benchmarks;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** CPU for each request, in microseconds. */
record Cost(double gateway, double redis, double perSecond) {
    private static final int ROUNDS = 3;

    /** The work returns how many requests it made; the other two read CPU time so far. */
    static Cost of(LongSupplier work, int seconds, DoubleSupplier gatewayMicros, DoubleSupplier redisMicros) {
        double gatewayBefore = gatewayMicros.getAsDouble();
        double redisBefore = redisMicros.getAsDouble();
        long requests = work.getAsLong();
        return new Cost(
                (gatewayMicros.getAsDouble() - gatewayBefore) / requests,
                (redisMicros.getAsDouble() - redisBefore) / requests,
                (double) requests / seconds);
    }

    /** The median of each measurement's rounds. They take turns, since the machine's speed drifts. */
    static List<Cost> inTurns(List<Supplier<Cost>> measurements) {
        List<List<Cost>> rounds = Stream.generate(
                        () -> measurements.stream().map(Supplier::get).toList())
                .limit(ROUNDS)
                .toList();
        return IntStream.range(0, measurements.size())
                .mapToObj(i -> rounds.stream()
                        .map(round -> round.get(i))
                        .sorted(Comparator.comparingDouble(Cost::total))
                        .toList()
                        .get(ROUNDS / 2))
                .toList();
    }

    static List<Cost> inTurns(List<Contender> contenders, Work work, int seconds) {
        return inTurns(contenders.stream()
                .<Supplier<Cost>>map(each -> () -> each.measure(work, seconds))
                .toList());
    }

    double total() {
        return gateway + redis;
    }

    @Override
    public String toString() {
        return String.format(Locale.ROOT, "%,.1f + %,.1f", gateway, redis);
    }
}
