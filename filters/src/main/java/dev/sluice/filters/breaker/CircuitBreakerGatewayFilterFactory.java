package dev.sluice.filters.breaker;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.reply.Reply;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.RouteDraft;
import dev.sluice.filters.route.SluiceFilterFactory;
import dev.sluice.filters.upstream.Resender;
import dev.sluice.filters.upstream.RouteTimeouts;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.http.HttpStatus;

/** {@code CircuitBreaker[=name]} */
public final class CircuitBreakerGatewayFilterFactory implements SluiceFilterFactory {
    private static final Set<Integer> USUAL_FAILURES = Set.of(500, 502, 503, 504);

    private final ReplyReader replies;
    private final ReplyWriter replyWriter;
    private final RouteTimeouts timeouts;
    private final Resender resender;

    public CircuitBreakerGatewayFilterFactory(
            ReplyReader replies, ReplyWriter replyWriter, RouteTimeouts timeouts, Resender resender) {
        this.replies = replies;
        this.replyWriter = replyWriter;
        this.timeouts = timeouts;
        this.resender = resender;
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("name");
    }

    @Override
    public GatewayFilter apply(FilterSpec spec) {
        Args args = spec.args();
        RouteDraft route = spec.route();
        String name = args.get("name", ValueParsers::notBlank).orElse(route.id());
        BreakerSettings settings = BreakerSettings.read(spec, name);
        Duration longestCall = requireNonNullElse(settings.timeout(), timeouts.response(route.metadata()));
        Breaker breaker = route.sharedState()
                .share(Breaker.class, name, settings, spec, () -> new Breaker(name, settings, longestCall));

        Reply fallback = replies.read(spec, "fallback", HttpStatus.SERVICE_UNAVAILABLE.value());
        if (fallback.action() instanceof Reply.Enqueue) {
            args.forbid("fallback", "cannot enqueue; only a limit's on-limit can");
        }
        Set<Integer> failing = USUAL_FAILURES;
        if (args.has("fallback-uri")) {
            args.forbid("fallback", "cannot be combined with 'fallbackUri'");
            fallback = new Reply(
                    null, args.get("fallback-uri", ReplyReader::target).orElse(null));
            failing = Set.of();
        }
        if (args.has("status-codes")) {
            failing = Set.copyOf(
                    args.each("status-codes", text -> ValueParsers.status(text).value()));
        }
        BreakerFilter.Policy policy = new BreakerFilter.Policy(
                settings.timeout(), failing, fallback, args.flag("resume-without-error", false));
        return new BreakerFilter(breaker, policy, replyWriter, resender);
    }
}
