package dev.sluice.engine;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** Makes the default answer to a request that limits have refused. */
final class LimitRefusals {
    private static final int MAX_COMBINATIONS = 10_000;

    /** A flood gets the same body again and again. */
    private final Cache<List<String>, ProblemDetails> exceeded = Caffeine.newBuilder()
            .maximumSize(MAX_COMBINATIONS)
            .executor(Runnable::run)
            .build();

    Refusal of(List<LimitCheck> violated, LimitCheck tightest) {
        List<String> names = new ArrayList<>(violated.size());
        for (LimitCheck check : violated) {
            names.add(check.limit().name());
        }
        return switch (tightest.verdict().outcome()) {
            case UNAVAILABLE -> Refusal.storeUnavailable(names);
            case NEVER -> new Refusal(exceeded.get(names, ProblemDetails::quotaExceeded), OptionalLong.empty());
            default ->
                new Refusal(
                        exceeded.get(names, ProblemDetails::quotaExceeded),
                        OptionalLong.of(Math.max(1, Refusal.seconds(tightest.waitMicros()))));
        };
    }
}
