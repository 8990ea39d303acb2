package dev.sluice.filters.bandwidth;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.RequestContext;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.filters.upstream.BodyPump;
import io.netty.channel.EventLoop;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/**
 * Paces one request's upload or download. It gets its bytes one grant at a time, so transfers under one key take turns.
 * Apart from its credit, it is confined to the request's loop.
 */
final class BodyThrottle {
    private static final int GROWTH = 8;

    private final LimitCheck check;
    private final Rule rule;
    private final BandwidthAllowance allowance;
    private final RequestContext context;
    private final AtomicLong credit = new AtomicLong();
    private long granted;
    private long waitedMicros;
    private boolean wouldHaveWaited;
    private boolean ended;

    private BodyThrottle(
            LimitCheck check, CounterId direction, BandwidthAllowances allowances, RequestContext context) {
        Rule limit = check.rule();
        this.check = check;
        // A transfer that has begun is never cut.
        OnStoreFailure onFailure =
                limit.onStoreFailure() == OnStoreFailure.ALLOW ? OnStoreFailure.ALLOW : OnStoreFailure.LOCAL;
        this.rule = onFailure == limit.onStoreFailure()
                ? limit
                : new Rule(limit.quota(), 1, limit.maxWaitMicros(), limit.mode(), onFailure);
        this.allowance = allowances.of(check.counter().under(direction));
        this.context = context;
    }

    static BodyThrottle start(
            LimitCheck check, CounterId direction, BandwidthAllowances allowances, RequestContext context) {
        BodyThrottle throttle = new BodyThrottle(check, direction, allowances, context);
        context.atEnd(throttle::end);
        return throttle;
    }

    /** The length is negative if it is not known. */
    Flux<DataBuffer> pace(Flux<? extends DataBuffer> body, long length) {
        return Flux.defer(() -> new PacedBody(body, length).output());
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

    private void end() {
        ended = true;
        allowance.giveBack(credit.getAndSet(0), rule);
        LimitListener.Result result = waitedMicros > 0 ? LimitListener.Result.QUEUED : LimitListener.Result.ADMITTED;
        check.limit()
                .listener()
                .decided(
                        check.key(),
                        wouldHaveWaited && !rule.isEnforced() ? LimitListener.Result.SHADOW_REFUSED : result,
                        waitedMicros);
    }

    private final class PacedBody extends BodyPump implements BandwidthAllowance.Waiter {
        private long bytesLeft;
        private long wantedBytes;
        private long waitingSinceNanos;
        private boolean waiting;

        PacedBody(Flux<? extends DataBuffer> body, long length) {
            super(body, context);
            this.bytesLeft = length;
        }

        @Override
        protected boolean accepts(FluxSink<DataBuffer> sink) {
            context.atEnd(this::close);
            sink.onCancel(this::close);
            return true;
        }

        @Override
        protected void closed() {
            if (waiting) {
                allowance.leave(this);
                stopWaiting(true);
            }
        }

        @Override
        protected @Nullable DataBuffer next() {
            if (waiting) {
                return null;
            }
            int here = held().readableByteCount();
            int length = (int) Math.min(here, available(here));
            if (length == 0 && here > 0) {
                // Where the length is unknown, grants start small, so that a short body does not hold up others for
                // bytes that it will not use. They grow fast, since each small one is less than an equal share.
                wantedBytes = Math.max(here, bytesLeft < 0 ? GROWTH * granted : bytesLeft);
                waiting = true;
                waitingSinceNanos = System.nanoTime();
                allowance.join(this);
                return null;
            }
            credit.addAndGet(-length);
            bytesLeft -= length;
            return length == here ? takeHeld() : held().split(held().readPosition() + length);
        }

        @Override
        public Rule rule() {
            return rule;
        }

        @Override
        public long wantedBytes() {
            return wantedBytes;
        }

        @Override
        public EventLoop loop() {
            return context.loop();
        }

        @Override
        public void granted(long bytes, Verdict verdict) {
            if (ended) {
                allowance.giveBack(bytes, rule);
                return;
            }
            stopWaiting(verdict.waitMicros() > 0);
            wouldHaveWaited |= verdict.isOver();
            granted += bytes;
            credit.addAndGet(bytes);
            pump();
        }

        private void stopWaiting(boolean heldBack) {
            if (waiting && heldBack && rule.isEnforced()) {
                waitedMicros += NANOSECONDS.toMicros(System.nanoTime() - waitingSinceNanos);
            }
            waiting = false;
        }
    }
}
