package dev.sluice.redis;

import io.lettuce.core.RedisCommandExecutionException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out whether Redis may evict counters, which would reset quotas in silence. Every counter has an expiry, so any
 * policy but {@code noeviction} may. It reads INFO, since managed services block CONFIG.
 */
final class EvictionCheck {
    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    private static final Pattern POLICY = Pattern.compile("(?m)^maxmemory_policy:(\\S+)");

    private final ShardTable shards;
    private final Map<Shard, String> risks = new WeakHashMap<>();
    private final Set<RedisConnections> refusing = Collections.newSetFromMap(new WeakHashMap<>());
    private @Nullable String refusal;

    EvictionCheck(ShardTable shards) {
        this.shards = shards;
    }

    /** Asks each shard that is up. A connection that refuses is not asked again. */
    synchronized CompletableFuture<?> run() {
        List<CompletableFuture<?>> answers = new ArrayList<>();
        for (Shard shard : shards.owners()) {
            RedisConnections session = shard.session;
            if (session != null && !refusing.contains(session)) {
                answers.add(session.info("memory").whenComplete((info, error) -> {
                    if (error == null) {
                        read(shard, info);
                    } else if (error instanceof RedisCommandExecutionException) {
                        refused(session, error);
                    }
                }));
            }
        }
        return CompletableFuture.allOf(answers.toArray(CompletableFuture[]::new));
    }

    synchronized Optional<String> risk() {
        return shards.owners().stream().map(risks::get).filter(Objects::nonNull).findFirst();
    }

    /** Why the policy is not known, if Redis will not tell. */
    synchronized Optional<String> refusal() {
        return Optional.ofNullable(refusal);
    }

    private synchronized void read(Shard shard, String info) {
        refusal = null;
        Matcher policy = POLICY.matcher(info);
        if (!policy.find() || policy.group(1).equals("noeviction")) {
            risks.remove(shard);
            return;
        }
        String risk = "Redis at " + shard.server + " may evict counters, which resets quotas: its maxmemory-policy is "
                + policy.group(1) + ". Set it to noeviction";
        if (!risk.equals(risks.put(shard, risk))) {
            LOG.warn("{}", risk);
        }
    }

    private synchronized void refused(RedisConnections session, Throwable error) {
        String text = "Redis refused INFO (" + error.getMessage() + "), so its maxmemory-policy is not known";
        // Other errors, such as LOADING, pass.
        if (String.valueOf(error.getMessage()).matches("(?s)(NOPERM|ERR) .*")) {
            refusing.add(session);
            if (refusal == null) {
                LOG.info("{}", text);
            }
            refusal = text;
        }
    }
}
