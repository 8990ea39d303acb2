package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiPredicate;

/** What the clients of a chaos run saw, and the check of it against each algorithm's promise. Times are wall-clock milliseconds. */
final class ChaosLog {
    static final int LIMIT = 30;
    static final long PERIOD_MILLIS = 1000;
    static final long RECOVERY_MILLIS = 2000;
    static final Map<String, String> ROUTES = Map.of(
            "sliding", "RateLimit=30/s,route",
            "fixed", "RateLimit=30/s,route,fixed-window",
            "bucket", "RateLimit=30/s,route,token-bucket",
            "leaky", Config.rateLimit("rate: 30/s, key: route, algorithm: leaky-bucket, max-wait: 0"));

    /** The grant, if there was one, lies between the two times. A status of 0 is a broken connection. */
    record Exchange(String route, long sent, long answered, int status) {}

    /** While it lasts, so many limits' worth may be admitted. */
    record Episode(String fault, long began, long ended, int limits, boolean hitsRedis) {
        boolean touches(long from, long to) {
            return to >= began && from <= ended + RECOVERY_MILLIS;
        }
    }

    final Queue<Exchange> exchanges = new ConcurrentLinkedQueue<>();
    final List<Episode> episodes = new ArrayList<>();

    void check(Table table) {
        for (Episode episode : episodes) {
            List<Exchange> during = exchanges.stream()
                    .filter(each -> episode.touches(each.sent(), each.answered()))
                    .toList();
            long slowest = during.stream()
                    .mapToLong(each -> each.answered() - each.sent())
                    .max()
                    .orElseThrow();
            double worst = worstShare(episode::touches);
            table.row(
                    episode.fault(),
                    during.size(),
                    slowest,
                    during.stream().filter(each -> each.status() >= 500).count(),
                    worst);
            assertThat(worst).as("limits' worth admitted under " + episode).isLessThanOrEqualTo(episode.limits());
            if (episode.hitsRedis()) {
                assertThat(slowest).as("the slowest answer under " + episode).isLessThanOrEqualTo(350);
                assertThat(during).extracting(Exchange::status).containsOnly(200, 429);
            }
        }
        assertThat(exchanges).extracting(Exchange::status).isSubsetOf(0, 200, 429);
        double calm = worstShare((from, to) -> episodes.stream().noneMatch(episode -> episode.touches(from, to)));
        table.row("between faults", "", "", "", calm);
        // The lower bound shows that the load did press against the limits.
        assertThat(calm).as("limits' worth admitted between faults").isBetween(0.9, 1.0);
    }

    /** The most that any chosen span of up to a period certainly admitted, as a multiple of what its algorithm promises. */
    private double worstShare(BiPredicate<Long, Long> chosen) {
        double worst = 0;
        for (String route : ROUTES.keySet()) {
            List<Exchange> admitted = exchanges.stream()
                    .filter(each -> each.route().equals(route) && each.status() == 200)
                    .sorted(Comparator.comparingLong(Exchange::sent))
                    .toList();
            for (int first = 0; first < admitted.size(); first++) {
                long from = admitted.get(first).sent();
                long to = route.equals("fixed") ? (from / PERIOD_MILLIS + 1) * PERIOD_MILLIS : from + PERIOD_MILLIS;
                long count = admitted.subList(first, admitted.size()).stream()
                        .takeWhile(each -> each.sent() < to)
                        .filter(each -> each.answered() < to)
                        .count();
                double promised = route.equals("bucket") ? 2 * LIMIT : route.equals("leaky") ? LIMIT + 1 : LIMIT;
                worst = chosen.test(from, to) ? Math.max(worst, count / promised) : worst;
            }
        }
        return worst;
    }
}
