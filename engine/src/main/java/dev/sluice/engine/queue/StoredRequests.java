package dev.sluice.engine.queue;

import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestView;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Makes a {@link StoredRequest}, and later applies limits to it by the keys that it had then. */
public final class StoredRequests {
    private static final List<String> FRAMING = List.of("Content-Length", "Transfer-Encoding");

    private StoredRequests() {}

    public static StoredRequest of(
            RequestView request,
            RequestView arrived,
            Limit queue,
            EnqueueLimits limits,
            boolean preserveHost,
            ByteBuffer body) {
        Map<String, StoredRequest.Caller> callers = new HashMap<>();
        for (Limit limit : limits.all()) {
            Key key = limit.key().read(request);
            boolean paid = limits.chargedAtOnce().contains(limit);
            callers.put(
                    limit.name(),
                    new StoredRequest.Caller(
                            key.values(),
                            key.missing(),
                            limit.plan(request),
                            paid,
                            limit.key().toString()));
        }
        Client client = request.client();
        return new StoredRequest(
                queue.name(),
                request.method(),
                request.uri().toString(),
                request.allHeaders(),
                client.peer().getHostAddress(),
                client.peerIsTrusted(),
                client.address().getHostAddress(),
                request.pathVariables(),
                preserveHost,
                callers,
                body,
                limits.applied(),
                limits.applied().isEmpty() ? null : original(arrived, request),
                queue.parallel(),
                limits.responds());
    }

    /** Null if the request has paid this limit or is free of it. It is never rejected, since it has had its 202. */
    public static @Nullable LimitCheck check(Limit limit, StoredRequest stored, RequestView request) {
        StoredRequest.Caller caller = stored.callers().get(limit.name());
        try {
            if (caller == null || !hasKeyOf(limit, caller)) {
                // A new limit may pace it. One that is meant to turn callers away comes too late.
                return EnqueueLimits.alwaysPaces(limit) ? limit.check(request, List.of()) : null;
            }
            return caller.paid()
                    ? null
                    : limit.check(key(limit.key(), caller), request.client().address(), caller.plan());
        } catch (Rejection missingKey) {
            return null;
        }
    }

    private static boolean hasKeyOf(Limit limit, StoredRequest.Caller caller) {
        return caller.values().size() == limit.key().names().size()
                && (caller.key() == null || caller.key().equals(limit.key().toString()));
    }

    /** Only the first missing part is named. The same address stands in for any later one. */
    private static Key key(KeyExpression expression, StoredRequest.Caller caller) {
        List<String> names = expression.names();
        List<String> values = caller.values();
        int missing = caller.missing() == null ? names.size() : names.indexOf(caller.missing());
        IntPredicate standsIn = index -> index >= missing
                && values.get(index).equals(values.get(missing))
                && !names.get(index).equals("ip");
        return expression.key(index -> standsIn.test(index) ? null : values.get(index), () -> values.get(missing));
    }

    private static StoredRequest.@Nullable Original original(RequestView arrived, RequestView current) {
        if (!FRAMING.stream().allMatch(name -> arrived.headers(name).equals(current.headers(name)))) {
            return null;
        }
        Map<String, List<String>> headers = arrived.allHeaders();
        return new StoredRequest.Original(
                arrived.method(), arrived.uri().toString(), headers.equals(current.allHeaders()) ? null : headers);
    }
}
