package dev.sluice.core.api;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One limit, with a counter for each key value. */
public final class NamedLimit {
    private final CounterId identity;
    private final Rule rule;
    private final WaitingRoom room;
    private final Backend backend;

    /** What all limits of one {@link Limits} have in common. */
    record Backend(Store store, Limiter limiter, ScheduledExecutorService loop, PendingPermits requests) {}

    NamedLimit(CounterId identity, Rule rule, WaitingRoom room, Backend backend) {
        this.identity = identity;
        this.rule = rule;
        this.room = room;
        this.backend = backend;
    }

    /** The same limit, where each permit takes this many units. */
    public NamedLimit costing(long units) {
        if (rule.takesSlot()) {
            throw new IllegalStateException("a permit of a concurrency limit is always one slot");
        }
        return new NamedLimit(identity, rule.withCost(units), room, backend);
    }

    /** Asks without waiting for quota. On Redis it blocks for the answer, which the store's timeout bounds. */
    public Permit tryAcquire(String value) {
        return tryAcquireAsync(value).join();
    }

    /** As {@link #tryAcquire}, holding no thread. If the result is cancelled or times out, its grant is given back. */
    public CompletableFuture<Permit> tryAcquireAsync(String value) {
        backend.requests().requireOpen();
        Charge charge = charge(value, rule);
        if (rule.refusesAll()) {
            return CompletableFuture.completedFuture(new Permit(Verdict.uncounted(charge, Verdict.Outcome.NEVER)));
        }
        CompletableFuture<Permit> permit = new CompletableFuture<>();
        backend.store().charge(List.of(charge)).whenComplete((decision, failure) -> {
            if (failure != null) {
                permit.completeExceptionally(failure);
            } else if (!permit.complete(new Permit(decision.verdicts().get(0)))) {
                decision.undo();
            }
        });
        return permit;
    }

    /** Waits its turn for up to the given time. A permit that cannot be had by then is refused at once where that is known. */
    public Permit acquire(String value, Duration maxWait) throws InterruptedException {
        CompletableFuture<Permit> permit = acquireAsync(value, maxWait);
        try {
            return permit.get();
        } catch (InterruptedException e) {
            permit.cancel(false);
            permit.thenAccept(Permit::close);
            throw e;
        } catch (ExecutionException e) {
            throw new IllegalStateException(e.getCause());
        }
    }

    /** As {@link #acquire}, holding no thread. Cancelling the result gives the place up. Do not block in its callbacks. */
    public CompletableFuture<Permit> acquireAsync(String value, Duration maxWait) {
        backend.requests().requireOpen();
        Charge charge = charge(value, rule.withMaxWait(MICROSECONDS.convert(maxWait)));
        ScheduledExecutorService loop = backend.loop();
        Admission admission = backend.limiter().admission(List.of(charge), only -> room, loop);
        CompletableFuture<Permit> permit =
                backend.requests().add(new Permit(Verdict.uncounted(charge, Verdict.Outcome.UNAVAILABLE)));
        AtomicReference<@Nullable Permit> decided = new AtomicReference<>();
        loop.execute(() -> admission.start(decision -> {
            Permit answer = new Permit(decision.verdicts().get(0));
            decided.set(answer);
            permit.complete(answer);
        }));
        permit.whenComplete((answer, failure) -> {
            if (answer == null || !answer.equals(decided.get())) {
                loop.execute(admission::cancel);
            }
        });
        return permit;
    }

    private Charge charge(String value, Rule asked) {
        return new Charge(CounterId.of(value).under(identity), asked);
    }
}
