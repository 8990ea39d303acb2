package dev.sluice.filters.breaker;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.LayeredArgs;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.route.FilterSpec;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig.SlidingWindowType;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** What routes that share a breaker must agree on. */
record BreakerSettings(
        float failureRate,
        SlidingWindowType windowType,
        int windowSize,
        int minimumCalls,
        float slowCallRate,
        Duration slowCall,
        Duration openFor,
        int trialCalls,
        @Nullable Duration timeout) {

    private static final int MAX_CALLS = 1_000_000;

    /** Inline arguments win, then {@code resilience4j.*}: the instance, its base configuration, the default one. */
    static BreakerSettings read(FilterSpec spec, String name) {
        Args inline = spec.args();
        Args global = new Args(spec.route().sharedState().section("resilience4j"), inline.problems());
        LayeredArgs settings = withGlobal(new LayeredArgs(inline, ""), global, "circuitbreaker.", name);
        LayeredArgs timeLimiter = withGlobal(new LayeredArgs(), global, "timelimiter.", name);

        SlidingWindowType type = settings.get("sliding-window-type", ValueParsers.choice(SlidingWindowType.class))
                .orElse(SlidingWindowType.COUNT_BASED);
        int size = settings.get("sliding-window-size", ValueParsers.integer(1, MAX_CALLS))
                .orElse(20);
        int minimum = settings.get("minimum-number-of-calls", ValueParsers.integer(1, MAX_CALLS))
                .orElse(10);
        return new BreakerSettings(
                settings.get("failure-rate-threshold", BreakerSettings::percent).orElse(50f),
                type,
                size,
                type == SlidingWindowType.COUNT_BASED ? Math.min(minimum, size) : minimum,
                settings.get("slow-call-rate-threshold", BreakerSettings::percent)
                        .orElse(100f),
                settings.get("slow-call-duration-threshold", ValueParsers::timeout)
                        .orElse(Duration.ofSeconds(60)),
                settings.get("wait-duration-in-open-state", ValueParsers::timeout)
                        .orElse(Duration.ofSeconds(10)),
                settings.get("permitted-number-of-calls-in-half-open-state", ValueParsers.integer(1, MAX_CALLS))
                        .orElse(3),
                inline.get("timeout", ValueParsers::timeout)
                        .or(() -> timeLimiter.get("timeout-duration", ValueParsers::timeout))
                        .orElse(null));
    }

    private static LayeredArgs withGlobal(LayeredArgs layers, Args global, String section, String name) {
        String instance = section + "instances." + name + ".";
        layers.or(global, instance);
        global.get(instance + "base-config", base -> layers.or(global, section + "configs." + base + "."));
        return layers.or(global, section + "configs." + name + ".").or(global, section + "configs.default.");
    }

    private static float percent(String text) {
        String number = StringUtils.trimTrailingCharacter(text.strip(), '%').strip();
        float percent = number.matches("\\d{1,3}(\\.\\d+)?") ? Float.parseFloat(number) : 0;
        if (percent < 1 || percent > 100) {
            throw new IllegalArgumentException("'" + text + "' is not a percentage from 1 to 100");
        }
        return percent;
    }
}
