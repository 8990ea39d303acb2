package dev.sluice.benchmarks;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.LeakyBucket;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/** Draws docs/bursts.svg: when each algorithm lets the same three bursts through. */
final class BurstPlot {
    private static final Rate RATE = Rate.parse("10/s");
    private static final long SECOND_MICROS = 1_000_000;
    private static final long START_MICROS = 1_000_000 * SECOND_MICROS;
    private static final List<Long> BURST_MICROS = List.of(900_000L, 1_100_000L, 1_950_000L);
    private static final int REQUESTS = 30;
    private static final int ROW_HEIGHT = 56;

    private final Svg svg = new Svg();
    private int baseline;

    private BurstPlot() {}

    static void run() {
        BurstPlot plot = new BurstPlot();
        Rule sliding = Rule.of(new SlidingWindow(RATE, SlidingWindow.DEFAULT_SLICES));
        plot.row("sliding-window", sliding);
        plot.row("sliding-window, max-wait: 1s", sliding.withMaxWait(SECOND_MICROS));
        plot.row("fixed-window", Rule.of(new FixedWindow(RATE, ZoneOffset.UTC)));
        plot.row("token-bucket", Rule.of(new TokenBucket(RATE, 10)));
        plot.row("token-bucket, burst: 20", Rule.of(new TokenBucket(RATE, 20)));
        plot.row("leaky-bucket", Rule.of(new LeakyBucket(RATE)).withMaxWait(SECOND_MICROS));
        plot.row("leaky-bucket, max-wait: 0s", Rule.of(new LeakyBucket(RATE)).withMaxWait(0));
        plot.row("warm-up: 10s", Rule.of(new WarmUp(RATE, 10 * SECOND_MICROS)));
        plot.save();
    }

    private static Map<Long, Integer> departures(Rule rule) {
        AtomicLong now = new AtomicLong(START_MICROS);
        MemoryStore store = new MemoryStore(now::get, 10);
        Map<Long, Integer> departures = new TreeMap<>();
        for (long burst : BURST_MICROS) {
            now.set(START_MICROS + burst);
            for (int i = 0; i < REQUESTS; i++) {
                Decision decision = store.decide(List.of(new Charge(CounterId.of("caller"), rule)));
                if (decision.admitted()) {
                    departures.merge(burst + decision.waitMicros(), 1, Integer::sum);
                }
            }
        }
        return departures;
    }

    private void row(String label, Rule rule) {
        baseline += ROW_HEIGHT;
        svg.add("<text x='8' y='%d'>%s</text><path d='M210 %1$dH780' stroke='#bbb'/>", baseline, label);
        departures(rule)
                .forEach((micros, count) -> svg.add(
                        "<path d='M%d %dv-%d' stroke='#13805a' stroke-width='10'/><text x='%1$d' y='%d' text-anchor='middle'>%d</text>",
                        x(micros), baseline, 2 * count, baseline - 2 * count - 3, count));
    }

    private void save() {
        BURST_MICROS.forEach(micros -> svg.add(
                "<text x='%d' y='%d' text-anchor='middle'>%s s</text>", x(micros), baseline + 20, micros / 1e6));
        svg.save("bursts.svg", 790, baseline + 30);
    }

    private static long x(long micros) {
        return 20 + micros / 4000;
    }
}
