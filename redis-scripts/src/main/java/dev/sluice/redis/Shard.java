package dev.sluice.redis;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;

/** One primary as this node sees it: up, down, or being dialled for the first time. Only the loop changes it. */
final class Shard {
    final ServerAddress server;
    volatile @Nullable RedisConnections session;
    /** Why it is down, or null if it is not. */
    volatile @Nullable Throwable failure;
    /** A tag of the slot that failed last. A proxy may hide shards of which only that one is down. */
    int failedTag;
    /** Whether the log has said that it is down. */
    boolean reported;

    boolean dialling;
    boolean retired;

    Shard(ServerAddress server) {
        this.server = server;
    }

    boolean isDown() {
        return failure != null;
    }

    /** The innermost cause of a failure, which is the one that names it. */
    static String describe(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
    }
}
