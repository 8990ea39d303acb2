package dev.sluice.engine.limit;

import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestView;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
        CallerRules rules,
        @Nullable String costHeader,
        NodeState node,
        Reply onLimit,
        LimitResponseOptions responseOptions,
        LimitListener listener) {

    public enum OnMissingKey {
        IP,
        DENY,
        ALLOW
    }

    /** What a limit keeps on this node, for all the routes that share it. */
    public record NodeState(WaitingRoom room, @Nullable AdaptiveCap cap) {}

    /** All that a check reads from a request. */
    public List<KeyPart> parts() {
        return Stream.concat(key.parts().stream(), Stream.ofNullable(rules.plan()))
                .toList();
    }

    public @Nullable String plan(RequestView request) {
        KeyPart plan = rules.plan();
        return plan == null ? null : plan.read(request);
    }

    /** The same limit, with the default refusal for its reply. */
    public Limit refusing() {
        return new Limit(
                name, identity, key, onMissingKey, rules, costHeader, node, Reply.DEFAULT, responseOptions, listener);
    }

    public boolean enqueues() {
        return onLimit.action() instanceof Reply.Enqueue;
    }

    /** How many of one key's queued requests may be in flight. */
    public int parallel() {
        return onLimit.action() instanceof Reply.Enqueue enqueue ? enqueue.parallel() : 1;
    }

    /**
     * Null if the request is free of this limit. Throws {@link Rejection} if its key is ambiguous or required.
     *
     * @param earlier the request's other checks, one of which may have read the same key
     */
    public @Nullable LimitCheck check(RequestView request, List<LimitCheck> earlier) {
        for (LimitCheck other : earlier) {
            if (key.readsLike(other.limit().key())) {
                return check(other.key(), request.client().address(), plan(request));
            }
        }
        return check(key.read(request), request.client().address(), plan(request));
    }

    /** As for a request with this key, client address and plan. */
    public @Nullable LimitCheck check(Key value, @Nullable InetAddress address, @Nullable String plan) {
        Rule rule = rules.ruleFor(value, address, plan);
        if (rule == null || (value.missing() != null && onMissingKey == OnMissingKey.ALLOW)) {
            return null;
        }
        if (value.missing() != null && onMissingKey == OnMissingKey.DENY) {
            throw new Rejection(
                    responseOptions.missingKeyStatus(),
                    "The limit '" + name + "' needs '" + value.missing() + "', which this request lacks.");
        }
        return new LimitCheck(this, value, rule);
    }
}
