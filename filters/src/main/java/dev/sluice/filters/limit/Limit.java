package dev.sluice.filters.limit;

import dev.sluice.core.admission.Claim;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.filters.key.Key;
import dev.sluice.filters.key.KeyExpression;
import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

/**
 * One limit on one route.
 *
 * @param identity what its counters depend on: a limit with another identity starts afresh
 * @param costHeader the response header that reports a request's true cost
 */
public record Limit(
        String name,
        CounterId identity,
        KeyExpression key,
        OnMissingKey onMissingKey,
        CallerRules tiers,
        @Nullable String costHeader,
        NodeShare node,
        Reply onLimit,
        LimitResponseOptions responseOptions,
        LimitListener watcher) {

    enum OnMissingKey {
        IP,
        DENY,
        ALLOW
    }

    /** What a limit keeps on this node, for all the routes that share it. */
    public record NodeShare(WaitingRoom room, @Nullable AdaptiveCap cap) {}

    /** One request's claim under this limit. */
    public record Demand(Limit limit, Key key, Claim claim) {}

    /** All that {@link #demand} reads. */
    public List<KeyPart> parts() {
        return Stream.concat(key.parts().stream(), Stream.ofNullable(tiers.plan()))
                .toList();
    }

    /** Null if the request is free of this limit. Throws {@link Rejection} if its key is ambiguous or required. */
    public @Nullable Demand demand(ServerWebExchange exchange) {
        return demand(exchange, List.of());
    }

    /** As {@link #demand(ServerWebExchange)}, taking the key from one of the request's earlier demands if it can. */
    @Nullable
    Demand demand(ServerWebExchange exchange, List<Demand> earlier) {
        RequestContext state = RequestContext.of(exchange);
        try {
            return demand(readKey(exchange, earlier), state.client().address(), plan(exchange));
        } catch (Rejection badKey) {
            state.logEntry().noteRefusal(name);
            throw badKey;
        }
    }

    private Key readKey(ServerWebExchange exchange, List<Demand> earlier) {
        for (Demand other : earlier) {
            if (key.readsLike(other.limit().key())) {
                return other.key();
            }
        }
        return key.read(exchange);
    }

    public @Nullable String plan(ServerWebExchange exchange) {
        KeyPart plan = tiers.plan();
        return plan == null ? null : plan.read(exchange);
    }

    public boolean enqueues() {
        return onLimit.action() instanceof Reply.Enqueue;
    }

    /** How many of one key's queued requests may be in flight. */
    public int parallel() {
        return onLimit.action() instanceof Reply.Enqueue enqueue ? enqueue.parallel() : 1;
    }

    /** As for a request with this key, client address and plan. */
    public @Nullable Demand demand(Key value, @Nullable InetAddress address, @Nullable String plan) {
        Rule rule = tiers.ruleFor(value, address, plan);
        if (rule == null || (value.missing() != null && onMissingKey == OnMissingKey.ALLOW)) {
            return null;
        }
        if (value.missing() != null && onMissingKey == OnMissingKey.DENY) {
            throw new Rejection(
                    responseOptions.missingKeyStatus(),
                    "The limit '" + name + "' needs '" + value.missing() + "', which this request lacks.");
        }
        return new Demand(this, value, new Claim(new Charge(value.counter().under(identity), rule), node.room()));
    }
}
