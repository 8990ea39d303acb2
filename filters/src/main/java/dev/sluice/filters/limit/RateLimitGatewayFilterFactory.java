package dev.sluice.filters.limit;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.LeakyBucket;
import dev.sluice.core.quota.Period;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.engine.limit.LimitResponseOptions;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.Suggestions;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.SluiceFilterFactory;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;

/** {@code RateLimit=rate[,key[,algorithm]]} */
public final class RateLimitGatewayFilterFactory implements SluiceFilterFactory {
    private static final String COST_HEADER = "response-header:";
    /** Lets the other arguments be checked when the rate itself is wrong. */
    private static final Rate STAND_IN = new Rate(Rate.MAX_COUNT, Period.parse("day"));

    private enum Algorithm {
        SLIDING_WINDOW,
        FIXED_WINDOW,
        TOKEN_BUCKET,
        LEAKY_BUCKET
    }

    private final LimitReader limits;
    private final LimitFilter.Services services;

    public RateLimitGatewayFilterFactory(LimitReader limits, LimitFilter.Services services) {
        this.limits = limits;
        this.services = services;
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("rate", "key", "algorithm");
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        return apply(spec, LimitResponseOptions.USUAL);
    }

    public GatewayFilter apply(FilterSpec spec, LimitResponseOptions responseOptions) {
        Args args = spec.args();
        Rate rate = args.require("rate", Rate::parse).orElse(STAND_IN);
        Algorithm algorithm =
                args.get("algorithm", ValueParsers.choice(Algorithm.class)).orElseGet(() -> implied(args, rate));
        forbidIgnored(args, algorithm, rate);

        Optional<String> costHeader = args.get("cost", text -> text)
                .filter(text -> text.toLowerCase(Locale.ROOT).startsWith(COST_HEADER));
        LimitTypeSettings type = new LimitTypeSettings(
                (args.has("warm-up") ? "warm-up" : ValueParsers.spelling(algorithm)) + "-" + rate.period(),
                quota(args, args, algorithm, rate),
                "rate",
                entry -> quota(
                        args,
                        entry,
                        algorithm,
                        entry.get("rate", text -> entryRate(text, rate)).orElse(rate)),
                costHeader.isPresent()
                        ? 1
                        : args.get("cost", RateLimitGatewayFilterFactory::cost).orElse(1L),
                costHeader
                        .flatMap(text -> args.get(
                                "cost",
                                any -> ValueParsers.headerName(
                                        text.substring(COST_HEADER.length()).strip())))
                        .orElse(null),
                algorithm == Algorithm.LEAKY_BUCKET
                        ? LimitTypeSettings.Excess.QUEUED
                        : LimitTypeSettings.Excess.REFUSED,
                null);
        return new LimitFilter(List.of(limits.read(spec, type, responseOptions)), services);
    }

    private static Algorithm implied(Args args, Rate rate) {
        if (rate.period().months() > 0) {
            return Algorithm.FIXED_WINDOW;
        }
        return args.has("burst") || args.has("warm-up") ? Algorithm.TOKEN_BUCKET : Algorithm.SLIDING_WINDOW;
    }

    private static void forbidIgnored(Args args, Algorithm algorithm, Rate rate) {
        Map.of("warm-up", Algorithm.TOKEN_BUCKET, "slices", Algorithm.SLIDING_WINDOW, "zone", Algorithm.FIXED_WINDOW)
                .forEach((name, owner) -> {
                    if (args.has(name) && algorithm != owner) {
                        args.forbid(
                                name,
                                "applies only to " + ValueParsers.spelling(owner) + ", and this limit is "
                                        + ValueParsers.spelling(algorithm));
                    }
                });
        if (algorithm == Algorithm.FIXED_WINDOW && !rate.period().isWholeDays()) {
            args.forbid("zone", "applies only to a period of days, weeks or months");
        }
        if (algorithm != Algorithm.FIXED_WINDOW && rate.period().months() > 0) {
            args.forbid("algorithm", "must be fixed-window for a rate per month, since months differ in length");
        }
    }

    /** {@code sized} is the limit's own arguments, or a plan's or an override's. */
    private static Quota quota(Args args, Args sized, Algorithm algorithm, Rate rate) {
        if (algorithm != Algorithm.TOKEN_BUCKET) {
            sized.forbid(
                    "burst", "applies only to token-bucket, and this limit is " + ValueParsers.spelling(algorithm));
        }
        return switch (algorithm) {
            case SLIDING_WINDOW ->
                new SlidingWindow(
                        rate,
                        args.get("slices", ValueParsers.integer(1, SlidingWindow.MAX_SLICES))
                                .orElse(SlidingWindow.DEFAULT_SLICES));
            case FIXED_WINDOW ->
                new FixedWindow(
                        rate,
                        args.get("zone", RateLimitGatewayFilterFactory::zone).orElse(ZoneOffset.UTC));
            case LEAKY_BUCKET -> new LeakyBucket(rate);
            case TOKEN_BUCKET -> bucket(args, sized, rate);
        };
    }

    private static Quota bucket(Args args, Args sized, Rate rate) {
        if (args.has("warm-up")) {
            sized.forbid("burst", "cannot be combined with 'warm-up', which paces every request");
        }
        return args.<Quota>get("warm-up", text -> new WarmUp(rate, MICROSECONDS.convert(ValueParsers.duration(text))))
                .orElseGet(() -> new TokenBucket(
                        rate,
                        sized.get("burst", ValueParsers.whole(1, Rate.MAX_COUNT))
                                .orElse(rate.count())));
    }

    private static Rate entryRate(String text, Rate limit) {
        Rate rate = Rate.parse(text.strip().matches("\\d+") ? text + "/" + limit.period() : text);
        return limit.equals(STAND_IN) ? rate : limit.samePeriod(rate);
    }

    private static long cost(String text) {
        if (!text.strip().matches("-?[\\d.]+")) {
            throw new IllegalArgumentException("'" + text + "' is neither a number nor " + COST_HEADER + "NAME");
        }
        return ValueParsers.whole(1, Rate.MAX_COUNT).apply(text);
    }

    private static ZoneId zone(String text) {
        String id = text.strip();
        Set<String> known = ZoneId.getAvailableZoneIds();
        if (id.matches("(UTC|GMT)?[+-]\\d.*|Z")) {
            return ZoneId.of(id);
        }
        return ZoneId.of(known.stream()
                .filter(id::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "unknown time zone '" + id + "'" + Suggestions.forName(id, known))));
    }
}
