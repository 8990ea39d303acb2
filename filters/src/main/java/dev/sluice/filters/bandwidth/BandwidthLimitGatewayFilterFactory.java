package dev.sluice.filters.bandwidth;

import dev.sluice.core.quota.Period;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Store;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitResponseOptions;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.limit.LimitReader;
import dev.sluice.filters.limit.LimitTypeSettings;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.SluiceFilterFactory;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;

/** {@code BandwidthLimit=rate[,key]} */
public final class BandwidthLimitGatewayFilterFactory implements SluiceFilterFactory {
    private static final Rate STAND_IN = new Rate(1, Period.parse("s"));
    private static final long DEFAULT_BURST_MICROS = 100_000;

    enum Direction {
        DOWNLOAD,
        UPLOAD,
        BOTH
    }

    private final LimitReader limits;
    private final BandwidthAllowances allowances;
    private final ReplyWriter replyWriter;

    public BandwidthLimitGatewayFilterFactory(LimitReader limits, Store store, ReplyWriter replyWriter) {
        this.limits = limits;
        this.allowances = new BandwidthAllowances(store);
        this.replyWriter = replyWriter;
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("rate", "key");
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        Args args = spec.args();
        Rate rate =
                args.require("rate", BandwidthLimitGatewayFilterFactory::rate).orElse(STAND_IN);
        Direction direction =
                args.get("direction", ValueParsers.choice(Direction.class)).orElse(Direction.DOWNLOAD);
        LimitTypeSettings type = new LimitTypeSettings(
                "bandwidth-" + ValueParsers.spelling(direction),
                bucket(args, rate),
                "rate",
                entry -> bucket(
                        entry,
                        entry.get("rate", text -> rate.samePeriod(rate(text))).orElse(rate)),
                1,
                null,
                LimitTypeSettings.Excess.SLOWED,
                null);
        Limit limit = limits.read(spec, type, LimitResponseOptions.USUAL);
        return Pipeline.BANDWIDTH_LIMIT.route(new BandwidthFilter(limit, direction, allowances, replyWriter));
    }

    private static Quota bucket(Args args, Rate rate) {
        long usual = Math.max(1, (long)
                ((double) rate.count() * DEFAULT_BURST_MICROS / rate.period().micros()));
        return new TokenBucket(
                rate,
                args.get("burst", BandwidthLimitGatewayFilterFactory::size).orElse(Math.min(usual, rate.count())));
    }

    private static Rate rate(String text) {
        String[] halves = text.split("(?i)/|\\sper\\s", 2);
        if (halves.length < 2) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a rate; write bytes and a period, such as 256KB/s");
        }
        Period period = Period.parse(halves[1]);
        if (period.months() > 0) {
            throw new IllegalArgumentException("bytes flow evenly, so the period cannot be a month");
        }
        return new Rate(size(halves[0]), period);
    }

    private static long size(String text) {
        long bytes = ValueParsers.bytes(text);
        if (bytes < 1 || bytes > Rate.MAX_COUNT) {
            throw new IllegalArgumentException(
                    "'" + text + "' must be from 1 byte to 900GB: this limit slows a transfer and never refuses it");
        }
        return bytes;
    }
}
