package dev.sluice.app.observe;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.CounterId;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiPredicate;

/** The callers that this node has refused most. The cache keeps frequent keys, so a flood of rare ones cannot hide them. */
public final class RefusedCallers {
    private static final int MAX_TRACKED = 2000;

    /** {@code id} names the key to the admin API without showing it. */
    public record Caller(String route, String limit, String key, String id, long refused) {}

    private record Who(String route, String limit, CounterId key) {}

    private record Tally(String shown, LongAdder count) {}

    private final Cache<Who, Tally> tallies = Caffeine.newBuilder()
            .maximumSize(MAX_TRACKED)
            .expireAfterAccess(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    public List<Caller> top(int count) {
        return tallies.asMap().entrySet().stream()
                .map(each -> new Caller(
                        each.getKey().route(),
                        each.getKey().limit(),
                        each.getValue().shown(),
                        each.getKey().key().toHex(),
                        each.getValue().count().sum()))
                .sorted(Comparator.comparingLong(Caller::refused).reversed())
                .limit(count)
                .toList();
    }

    void count(String route, String limit, KeyExpression expression, Key key) {
        tallies.get(new Who(route, limit, key.counter()), who -> new Tally(expression.display(key), new LongAdder()))
                .count()
                .increment();
    }

    void keepOnly(BiPredicate<String, String> routeHasLimit) {
        tallies.asMap().keySet().removeIf(who -> !routeHasLimit.test(who.route(), who.limit()));
    }
}
