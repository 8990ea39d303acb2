package dev.sluice.filters.limit;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.quota.Slots;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.engine.limit.LimitResponseOptions;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.SluiceFilterFactory;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;

/** {@code ConcurrencyLimit=max[,key]} */
public final class ConcurrencyLimitGatewayFilterFactory implements SluiceFilterFactory {

    private static final int MAX_SLOTS = 100_000_000;

    private final LimitReader limits;
    private final LimitFilter.Services services;

    public ConcurrencyLimitGatewayFilterFactory(LimitReader limits, LimitFilter.Services services) {
        this.limits = limits;
        this.services = services;
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("max", "key");
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        Args args = spec.args();
        int max = args.require("max", ValueParsers.integer(0, MAX_SLOTS)).orElse(MAX_SLOTS);
        Slots slots = args.get("lease", text -> new Slots(max, MICROSECONDS.convert(ValueParsers.duration(text))))
                .orElse(new Slots(max, Slots.DEFAULT_LEASE_MICROS));
        LimitTypeSettings type = new LimitTypeSettings(
                "concurrency",
                slots,
                "max",
                entry -> new Slots(
                        entry.get("max", ValueParsers.integer(0, MAX_SLOTS)).orElse(max), slots.leaseMicros()),
                1,
                null,
                LimitTypeSettings.Excess.REFUSED,
                adaptiveRange(args, Math.max(1, max)));
        return new LimitFilter(List.of(limits.read(spec, type, LimitResponseOptions.USUAL)), services);
    }

    private static AdaptiveCap.@Nullable Range adaptiveRange(Args args, int max) {
        if (!args.flag("adaptive", false)) {
            args.forbid("min", "has no effect without 'adaptive: true'");
            return null;
        }
        if (args.flag("shadow", false)) {
            args.forbid("adaptive", "cannot be a shadow: the cap is found by holding requests back");
        }
        return new AdaptiveCap.Range(
                args.get("min", ValueParsers.integer(1, max)).orElse(1), max);
    }
}
