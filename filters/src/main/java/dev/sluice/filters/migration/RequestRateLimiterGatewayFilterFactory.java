package dev.sluice.filters.migration;

import dev.sluice.core.quota.Rate;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.limit.LimitResponseOptions;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.LayeredArgs;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.limit.RateLimitGatewayFilterFactory;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.SluiceFilterFactory;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.function.BiConsumer;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;

/** The stock filter's arguments, translated for {@code RateLimit}. */
public final class RequestRateLimiterGatewayFilterFactory implements SluiceFilterFactory {
    private static final String REDIS = "redis-rate-limiter.";

    private final RateLimitGatewayFilterFactory rateLimits;
    private final LimiterBeans beans;

    /** The arguments that apply whichever limiter counts. */
    record Common(
            String key,
            boolean denyEmptyKey,
            HttpStatusCode emptyKeyStatus,
            HttpStatusCode status,
            boolean throwOnLimit) {}

    private record Bucket(long rate, long burst, long cost) {}

    public RequestRateLimiterGatewayFilterFactory(
            RateLimitGatewayFilterFactory rateLimits, ApplicationContext context) {
        this.rateLimits = rateLimits;
        this.beans = new LimiterBeans(context);
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        Args args = spec.args().flat();
        LayeredArgs settings = new LayeredArgs(args, "").or(global(spec, "filter.request-rate-limiter"), "");
        Common common = new Common(
                args.get("key-resolver", LimiterBeans::key).orElseGet(beans::defaultKey),
                settings.get("deny-empty-key", ValueParsers::flag).orElse(true),
                settings.get("empty-key-status", ValueParsers::status)
                        .or(() -> settings.get("empty-key-status-code", ValueParsers::status))
                        .orElse(HttpStatus.FORBIDDEN),
                args.get("status-code", ValueParsers::status).orElse(HttpStatus.TOO_MANY_REQUESTS),
                settings.get("throw-on-limit", ValueParsers::flag).orElse(false));
        return args.get("rate-limiter", limiter -> beans.stockFilter(limiter, spec, common))
                .flatMap(custom -> custom)
                .orElseGet(() -> sluiceFilter(spec, args, common));
    }

    private GatewayFilter sluiceFilter(FilterSpec spec, Args args, Common common) {
        Bucket bucket = new Bucket(
                args.require(REDIS + "replenish-rate", ValueParsers.whole(0, Rate.MAX_COUNT))
                        .orElse(1L),
                args.get(REDIS + "burst-capacity", ValueParsers.whole(0, Rate.MAX_COUNT))
                        .orElse(1L),
                args.get(REDIS + "requested-tokens", ValueParsers.whole(1, Rate.MAX_COUNT))
                        .orElse(1L));
        ConfigNode translated = new ConfigNode("args", args.node().place());
        BiConsumer<String, Object> set = (name, value) ->
                translated.put(RawConfig.path(name), value, args.node().place());
        set.accept("rate", (bucket.burst() == 0 ? 0 : bucket.rate()) + "/s");
        set.accept("burst", Math.max(1, bucket.burst()));
        set.accept("cost", bucket.cost());
        set.accept("key", common.key());
        set.accept("on-missing-key", common.denyEmptyKey() ? "deny" : "allow");
        set.accept("on-limit.status", common.status().value());
        Stream.of("name", "on-store-failure")
                .forEach(name -> args.get(name, text -> text).ifPresent(value -> set.accept(name, value)));

        LayeredArgs headers = new LayeredArgs(args, REDIS).or(global(spec, "redis-rate-limiter"), "");
        LimitResponseOptions responseOptions = new LimitResponseOptions(
                headers.get("include-headers", ValueParsers::flag).orElse(true),
                stockHeaders(headers, bucket),
                HttpResponseStatus.valueOf(common.emptyKeyStatus().value()),
                common.throwOnLimit());
        args.reportUnknown("argument");
        return rateLimits.apply(
                new FilterSpec(new Args(translated, args.problems()), spec.route(), spec.isDefault()), responseOptions);
    }

    private static Args global(FilterSpec spec, String section) {
        return new Args(
                spec.route().sharedState().section(GatewayKeys.PREFIX + section),
                spec.args().problems());
    }

    private static BiConsumer<Verdict, HttpHeaders> stockHeaders(LayeredArgs settings, Bucket bucket) {
        BinaryOperator<String> name = (setting, usual) ->
                settings.get(setting + "-header", ValueParsers::headerName).orElse("X-RateLimit-" + usual);
        String remaining = name.apply("remaining", "Remaining");
        String rate = name.apply("replenish-rate", "Replenish-Rate");
        String burst = name.apply("burst-capacity", "Burst-Capacity");
        String cost = name.apply("requested-tokens", "Requested-Tokens");
        return (verdict, headers) -> headers.set(remaining, verdict.remaining())
                .set(rate, bucket.rate())
                .set(burst, bucket.burst())
                .set(cost, bucket.cost());
    }
}
