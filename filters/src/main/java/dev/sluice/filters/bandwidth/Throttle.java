package dev.sluice.filters.bandwidth;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.LimitWatcher;
import dev.sluice.filters.request.RequestState;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * Paces one body. It reserves bytes from a token bucket, one grant at a time, so transfers under one key take turns
 * and get equal shares wherever they run. A grant is at most a twentieth of a second's worth.
 */
final class Throttle {
    private static final long MAX_GRANT_MICROS = 50_000;
    private static final int GROWTH = 8;

    private final Limit.Demand demand;
    private final Counter counter;
    private final Rule rule;
    private final Store store;
    private final Allowances.Allowance allowance;
    private final RequestState state;
    private final long maxGrant;
    private final AtomicLong credit = new AtomicLong();
    private long granted;
    private long waitedMicros;
    private boolean wouldHaveWaited;
    private @Nullable Verdict reserved;
    private @Nullable Future<?> timer;
    private boolean ended;

    private Throttle(Limit.Demand demand, Counter direction, Allowances allowances, RequestState state) {
        Rule limit = demand.claim().charge().rule();
        this.demand = demand;
        this.counter = demand.claim().charge().counter().under(direction);
        // A transfer that has begun is never cut.
        OnStoreFailure onFailure =
                limit.onStoreFailure() == OnStoreFailure.ALLOW ? OnStoreFailure.ALLOW : OnStoreFailure.LOCAL;
        this.rule = onFailure == limit.onStoreFailure()
                ? limit
                : new Rule(limit.quota(), 1, limit.maxWaitMicros(), limit.mode(), onFailure);
        this.store = allowances.store();
        this.allowance = allowances.of(counter);
        this.state = state;
        // Half the burst at most, so that the other half covers the time between one grant and the next.
        this.maxGrant = Math.max(1, Math.min(rule.capacity() / 2, (long) (MAX_GRANT_MICROS * bytesPerMicro())));
    }

    static Throttle start(Limit.Demand demand, Counter direction, Allowances allowances, RequestState state) {
        Throttle throttle = new Throttle(demand, direction, allowances, state);
        state.atEnd(throttle::end);
        return throttle;
    }

    /** The length is negative if it is not known. */
    Flux<DataBuffer> pace(Flux<? extends DataBuffer> body, long length) {
        AtomicLong toCome = new AtomicLong(length);
        return body.<DataBuffer>concatMap(
                        part -> {
                            long after = toCome.addAndGet(-part.readableByteCount());
                            return trySpend(part.readableByteCount()) ? Mono.just(part) : inPieces(part, after);
                        },
                        0)
                .doOnDiscard(DataBuffer.class, DataBufferUtils::release);
    }

    /** Pays for the bytes if that takes no call to the store. */
    boolean trySpend(int bytes) {
        if (available(bytes) < bytes) {
            return false;
        }
        credit.addAndGet(-bytes);
        return true;
    }

    private long available(int wanted) {
        return credit.get() >= wanted ? credit.get() : credit.addAndGet(allowance.take(wanted - credit.get()));
    }

    private Flux<DataBuffer> inPieces(DataBuffer part, long bytesAfter) {
        Mono<DataBuffer> piece = Mono.defer(() -> available(part.readableByteCount()) > 0
                        ? Mono.empty()
                        : nextGrant(wanted(part.readableByteCount(), bytesAfter)))
                .then(Mono.fromSupplier(() -> {
                    int length = (int) Math.min(credit.get(), part.readableByteCount());
                    credit.addAndGet(-length);
                    return part.split(length);
                }));
        return Flux.using(
                () -> part, whole -> piece.repeat(() -> whole.readableByteCount() > 0), DataBufferUtils::release);
    }

    /**
     * What is left of the body. Where that is unknown, grants start small, so that a short body does not hold up others
     * for bytes that it will not use, and grow fast, since each small one is a turn at less than an equal share.
     */
    private long wanted(int bytesHere, long bytesAfter) {
        return bytesAfter < 0 ? Math.max(bytesHere, GROWTH * granted) : bytesHere + bytesAfter;
    }

    private Mono<Void> nextGrant(long wanted) {
        long bytes = Math.min(maxGrant, Math.max(wanted, allowance.claimHeadroom()));
        return Mono.create(sink -> store.charge(List.of(new Charge(counter, rule.withCost(bytes))))
                .thenAcceptAsync(decision -> await(decision.verdicts().get(0), bytes, sink), state.loop()));
    }

    private void await(Verdict verdict, long bytes, MonoSink<Void> sink) {
        if (ended) {
            verdict.undo();
            return;
        }
        allowance.noteUnused(verdict.remaining());
        wouldHaveWaited |= verdict.isOver();
        Runnable proceed = () -> {
            reserved = null;
            granted += bytes;
            credit.addAndGet(bytes);
            sink.success();
        };
        // Where the store has no room for the key, the transfer keeps to the rate on its own.
        long wait = verdict.refuses() ? (long) (bytes / bytesPerMicro()) : verdict.waitMicros();
        if (wait == 0 || !rule.isEnforced()) {
            proceed.run();
        } else {
            waitedMicros += wait;
            reserved = verdict;
            timer = state.loop().schedule(proceed, wait, MICROSECONDS);
        }
    }

    private void end() {
        ended = true;
        if (reserved != null) {
            requireNonNull(timer).cancel(false);
            reserved.undo();
        }
        allowance.leave(credit.getAndSet(0), maxGrant);
        LimitWatcher.Result result = waitedMicros > 0 ? LimitWatcher.Result.QUEUED : LimitWatcher.Result.ADMITTED;
        demand.limit()
                .watcher()
                .decided(
                        demand.key(),
                        wouldHaveWaited && !rule.isEnforced() ? LimitWatcher.Result.SHADOW_REFUSED : result,
                        waitedMicros);
    }

    private double bytesPerMicro() {
        RateQuota quota = (RateQuota) rule.quota();
        return (double) quota.count() / quota.periodMicros();
    }
}
