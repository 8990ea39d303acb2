package dev.sluice.redis.failover;

import dev.sluice.core.memory.UsageLog;
import dev.sluice.core.memory.UsageLog.Usage;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Grant;
import dev.sluice.redis.RedisStore;
import dev.sluice.redis.UnansweredException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells Redis, once it is back, what was admitted without it. Nothing is sent again that Redis may have counted. */
final class OutageWriteBack {
    private static final Logger LOG = LoggerFactory.getLogger(OutageWriteBack.class);
    /** Few, so that requests hardly wait behind them, and little is in doubt if Redis fails again. */
    private static final int STEPS_AT_ONCE = 128;
    /** What Redis keeps refusing must not pile up outside the log's bound. */
    private static final int MAX_REFUSED = 8192;

    private final RedisStore redis;
    private final UsageLog owed;
    private final Queue<Usage> refused = new LinkedBlockingQueue<>();
    private final LongAdder dropped = new LongAdder();
    private final List<CompletableFuture<?>> inFlight = new ArrayList<>();

    OutageWriteBack(RedisStore redis, int maxKeys) {
        this.redis = redis;
        this.owed = new UsageLog(redis::nowMicros, maxKeys);
    }

    /** Notes a charge that was granted. The result takes it back. */
    Grant add(Charge charge) {
        if (charge.rule().takesSlot()) {
            return redis.holdSlot(charge);
        }
        Grant noted = owed.add(charge);
        if (noted != null) {
            return noted;
        }
        dropped.increment();
        return dropped::decrement;
    }

    void forget(CounterId counter) {
        owed.forget(counter);
        refused.removeIf(usage -> usage.charge().counter().equals(counter));
    }

    /** Sends what is owed to the shards that are up. It blocks, and must not run twice at once. */
    void flush() {
        for (int left = refused.size(); left > 0; left--) {
            Usage usage = refused.poll();
            if (usage != null) {
                send(usage);
            }
        }
        awaitAnswers();
        owed.drain(counter -> redis.isAvailable(counter) && refused.size() < MAX_REFUSED, this::send);
        awaitAnswers();
        if (dropped.sum() > 0 && redis.isAvailable()) {
            LOG.warn(
                    "{} request(s) admitted without Redis stay uncharged: their limit had more keys than max-local-keys",
                    dropped.sumThenReset());
        }
    }

    private void send(Usage usage) {
        inFlight.add(redis.chargeLate(usage).exceptionally(failure -> {
            if (!(failure instanceof UnansweredException)) {
                refused.add(usage);
            }
            return false;
        }));
        if (inFlight.size() >= STEPS_AT_ONCE) {
            awaitAnswers();
        }
    }

    private void awaitAnswers() {
        inFlight.forEach(CompletableFuture::join);
        inFlight.clear();
    }
}
