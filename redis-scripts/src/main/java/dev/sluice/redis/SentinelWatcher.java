package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.core.store.DaemonThreads;
import dev.sluice.redis.SentinelClient.View;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Follows the primary of a Sentinel group. After a planned failover the old primary takes writes for ten seconds more
 * and then discards them, so its connection gives no sign: only the Sentinels do. Thread-safe.
 */
final class SentinelWatcher implements AutoCloseable {
    /** For announcements that were missed or that an ACL forbids, and to find Sentinels that have returned. */
    private static final long POLL_MILLIS = 500;

    private final List<SentinelClient> members;
    private final Runnable switched;
    private final ScheduledExecutorService watcher = new ScheduledThreadPoolExecutor(
            1, DaemonThreads.named("sluice-sentinel"), new ThreadPoolExecutor.DiscardPolicy());
    private final AtomicBoolean watching = new AtomicBoolean();
    private @Nullable View latest;

    SentinelWatcher(RedisClient client, RedisURI group, Runnable switched) {
        this.switched = switched;
        this.members = group.getSentinels().stream()
                .map(uri ->
                        RedisURI.builder(uri).withTimeout(group.getTimeout()).build())
                .map(uri ->
                        new SentinelClient(client, uri, group.getSentinelMasterId(), () -> watcher.execute(this::poll)))
                .toList();
    }

    /** The primary by the Sentinels' latest word. Blocks. */
    ServerAddress primary() {
        if (watching.compareAndSet(false, true)) {
            watcher.scheduleWithFixedDelay(this::poll, POLL_MILLIS, POLL_MILLIS, MILLISECONDS);
        }
        View before = latest();
        List<View> views = new ArrayList<>();
        Throwable failure = collect(answering().isEmpty() ? members : answering(), views);
        if (views.isEmpty()) {
            throw new RedisException("no Sentinel names the primary", failure);
        }
        return choose(before, views);
    }

    /** Whether a majority answer now, and all that answer name this primary, hear it and report no failover. Blocks. */
    boolean agreeOn(ServerAddress primary) {
        List<View> views = new ArrayList<>();
        collect(isMajority(answering()) ? answering() : members, views);
        return agree(views, primary);
    }

    @Override
    public void close() {
        watcher.shutdownNow();
    }

    /** A frozen Sentinel is left to the poll, so that it delays one caller only. */
    private List<SentinelClient> answering() {
        return members.stream().filter(member -> !member.isSilent()).toList();
    }

    private boolean isMajority(List<?> some) {
        return 2 * some.size() > members.size();
    }

    private boolean agree(List<View> views, ServerAddress primary) {
        return isMajority(views)
                && views.stream()
                        .allMatch(view -> view.settled() && view.primary().equals(primary));
    }

    /** Adds the answers to the list, and returns the last failure. */
    private @Nullable Throwable collect(List<SentinelClient> asked, List<View> views) {
        Throwable failure = null;
        for (CompletableFuture<View> answer : asked.stream().map(this::ask).toList()) {
            try {
                views.add(answer.join());
            } catch (CompletionException e) {
                failure = e.getCause();
            }
        }
        return failure;
    }

    private void poll() {
        members.forEach(this::ask);
    }

    private CompletableFuture<View> ask(SentinelClient member) {
        return member.ask().thenApply(view -> {
            note(view);
            return view;
        });
    }

    private synchronized @Nullable View latest() {
        return latest;
    }

    private synchronized void note(View view) {
        if (latest == null || view.epoch() > latest.epoch()) {
            accept(view);
        }
    }

    /**
     * Sentinels that were set up afresh count their epochs from 0 again. So a majority that agrees is believed whatever
     * its epoch, unless later word came while it was being asked.
     */
    private synchronized ServerAddress choose(@Nullable View before, List<View> views) {
        View newest = Collections.max(views, Comparator.comparingLong(View::epoch));
        if (requireNonNull(latest).equals(before) && agree(views, newest.primary())) {
            accept(newest);
        }
        return requireNonNull(latest).primary();
    }

    private void accept(View view) {
        if (latest != null && !latest.primary().equals(view.primary())) {
            watcher.execute(switched);
        }
        latest = view;
    }
}
