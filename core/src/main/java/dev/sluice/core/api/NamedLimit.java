package dev.sluice.core.api;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.admission.Admission;
import dev.sluice.core.admission.Claim;
import dev.sluice.core.admission.Limiter;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;

/** One limit, with a counter for each key value. */
public final class NamedLimit {
    private final Counter identity;
    private final Rule rule;
    private final WaitingRoom room;
    private final Store store;
    private final Limiter limiter;
    private final ScheduledExecutorService loop;

    NamedLimit(
            Counter identity,
            Rule rule,
            WaitingRoom room,
            Store store,
            Limiter limiter,
            ScheduledExecutorService loop) {
        this.identity = identity;
        this.rule = rule;
        this.room = room;
        this.store = store;
        this.limiter = limiter;
        this.loop = loop;
    }

    /** The same limit, where each permit takes this many units. */
    public NamedLimit costing(long units) {
        if (rule.takesSlot()) {
            throw new IllegalStateException("a permit of a concurrency limit is always one slot");
        }
        return new NamedLimit(identity, rule.withCost(units), room, store, limiter, loop);
    }

    /** Asks without waiting for quota. On Redis it blocks for the answer, which the store's timeout bounds. */
    public Permit tryAcquire(String value) {
        return tryAcquireAsync(value).join();
    }

    public CompletableFuture<Permit> tryAcquireAsync(String value) {
        Charge charge = charge(value, rule);
        if (rule.refusesAll()) {
            return CompletableFuture.completedFuture(new Permit(Verdict.uncounted(charge, Verdict.Outcome.NEVER)));
        }
        return store.charge(List.of(charge))
                .thenApply(decision -> new Permit(decision.verdicts().get(0)));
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
        CompletableFuture<Permit> permit = new CompletableFuture<>();
        Admission admission = limiter.admission(
                List.of(new Claim(charge(value, rule.withMaxWait(MICROSECONDS.convert(maxWait))), room)), loop);
        loop.execute(() -> admission.start(
                decision -> permit.complete(new Permit(decision.verdicts().get(0)))));
        permit.exceptionallyAsync(
                abandoned -> {
                    admission.cancel();
                    return null;
                },
                loop);
        return permit;
    }

    private Charge charge(String value, Rule asked) {
        return new Charge(Counter.of(value).under(identity), asked);
    }
}
