package dev.sluice.app.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.routing.RouteLimits;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.reactive.function.server.ServerRequest;
import reactor.core.publisher.Mono;

/** Lists the limits, and looks up or resets one key's counter. */
final class LimitsApi {
    record Description(
            String route,
            String name,
            String type,
            String key,
            String allows,
            boolean shadow,
            @Nullable Integer adaptiveCap) {}

    record Usage(
            String route,
            String name,
            String allows,
            @Nullable Long remaining,
            long resetSeconds) {}

    private final CurrentRoutes current;
    private final Store store;
    private final int ipv6Prefix;

    LimitsApi(CurrentRoutes current, Store store, int ipv6Prefix) {
        this.current = current;
        this.store = store;
        this.ipv6Prefix = ipv6Prefix;
    }

    List<Description> list() {
        return current.table().routes().stream()
                .flatMap(route -> RouteLimits.limitsOf(route).map(limit -> describe(route, limit)))
                .toList();
    }

    /** The mode is PEEK or RESET. */
    Mono<Usage> apply(ServerRequest request, Rule.Mode mode) {
        String routeId = request.pathVariable("route");
        Limit limit = find(routeId, request.pathVariable("name"));
        Key key = key(limit.key(), request);
        InetAddress address = request.queryParam("address")
                .or(() -> request.queryParam("key")
                        .filter(any -> limit.key().names().equals(List.of("ip"))))
                .map(ClientFinder::address)
                .orElse(null);
        Rule rule =
                limit.rules().ruleFor(key, address, request.queryParam("plan").orElse(null));
        if (rule == null || rule.refusesAll()) {
            return Mono.just(new Usage(
                    routeId,
                    limit.name(),
                    rule == null ? "unlimited" : allows(rule.quota()),
                    rule == null ? null : 0L,
                    0));
        }
        if (mode == Rule.Mode.RESET && rule.takesSlot()) {
            throw new Rejection(
                    HttpResponseStatus.CONFLICT, "Slots cannot be reset: they are held by requests in flight.");
        }
        CounterId counter = key.counter().under(limit.identity());
        // Before, so that a reset is not done by half, and after, so that the answer is not this node's own.
        requireStore(counter);
        return Mono.fromFuture(() -> store.charge(List.of(new Charge(counter, rule.withMode(mode)))))
                .map(decision -> {
                    requireStore(counter);
                    Verdict verdict = decision.verdicts().get(0);
                    return new Usage(
                            routeId,
                            limit.name(),
                            allows(rule.quota()),
                            verdict.remaining(),
                            rule.takesSlot() ? 0 : Refusal.seconds(verdict.resetMicros()));
                });
    }

    private void requireStore(CounterId counter) {
        if (!store.isAvailable(counter)) {
            throw new Rejection(HttpResponseStatus.SERVICE_UNAVAILABLE, "Redis is unavailable.");
        }
    }

    private Limit find(String routeId, String name) {
        return current.table().routes().stream()
                .filter(route -> route.getId().equals(routeId))
                .flatMap(LimitFilter::limitsOf)
                .filter(limit -> limit.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new Rejection(
                        HttpResponseStatus.NOT_FOUND, "That route has no rate or concurrency limit of that name."));
    }

    /** By {@code id}, by one {@code key} for each part but the route, or by {@code address} for a caller without a key. */
    private Key key(KeyExpression expression, ServerRequest request) {
        Optional<String> id = request.queryParam("id");
        if (id.isPresent()) {
            return Key.hidden(parsed(() -> CounterId.fromHex(id.get())));
        }
        List<String> parts = expression.names().stream()
                .filter(name -> !name.equals("route"))
                .toList();
        List<String> values = request.queryParams().getOrDefault("key", List.of());
        Optional<String> address = request.queryParam("address");
        if (values.size() != parts.size() && !parts.isEmpty() && !(values.isEmpty() && address.isPresent())) {
            throw new Rejection(
                    HttpResponseStatus.BAD_REQUEST,
                    "Give one 'key' parameter for each of: " + String.join(", ", parts) + ".");
        }
        return expression.key(
                index -> {
                    String name = expression.names().get(index);
                    if (name.equals("route")) {
                        return expression.routeValue();
                    }
                    String value = values.isEmpty() ? null : values.get(parts.indexOf(name));
                    return name.equals("ip") ? addressKey(requireNonNullElse(value, address.orElse(""))) : value;
                },
                () -> addressKey(address.orElse("")));
    }

    private String addressKey(String text) {
        InetAddress address = ClientFinder.address(text.replaceFirst("/\\d+$", ""));
        if (address == null) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, "'" + text + "' is not an IP address.");
        }
        return Client.key(address, ipv6Prefix);
    }

    private static <T> T parsed(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException e) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, String.valueOf(e.getMessage()));
        }
    }

    private static Description describe(Route route, Limit limit) {
        Rule rule = limit.rules().base();
        String type = rule.takesSlot()
                ? "concurrency"
                : LimitFilter.limitsOf(route).anyMatch(limit::equals) ? "rate" : "bandwidth";
        AdaptiveCap cap = limit.node().cap();
        return new Description(
                route.getId(),
                limit.name(),
                type,
                limit.key().toString(),
                allows(rule.quota()),
                !rule.isEnforced(),
                cap == null ? null : cap.current());
    }

    private static String allows(Quota quota) {
        return quota instanceof RateQuota rate ? rate.rate().toString() : quota.count() + " at once";
    }
}
