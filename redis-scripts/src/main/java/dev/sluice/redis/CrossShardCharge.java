package dev.sluice.redis;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Verdict;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Charges limits that lie in different cluster slots: in parallel, with a refund to the others when one refuses.
 * Until the refund lands other requests may be refused, but none is admitted over a limit.
 */
public final class CrossShardCharge {
    private CrossShardCharge() {}

    public static CompletableFuture<Decision> charge(
            List<Charge> charges, Function<List<Charge>, CompletableFuture<Decision>> oneSlot) {
        Map<Integer, CompletableFuture<Decision>> parts = new HashMap<>();
        charges.stream()
                .collect(Collectors.groupingBy(charge -> charge.counter().tag()))
                .forEach((tag, part) -> parts.put(tag, oneSlot.apply(part)));
        return CompletableFuture.allOf(parts.values().toArray(CompletableFuture[]::new))
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        parts.values().forEach(part -> part.thenAccept(Decision::undo));
                    }
                })
                .thenApply(done -> combine(charges, parts));
    }

    private static Decision combine(List<Charge> charges, Map<Integer, CompletableFuture<Decision>> parts) {
        Map<Integer, Iterator<Verdict>> verdicts = new HashMap<>();
        parts.forEach((tag, part) -> verdicts.put(tag, part.join().verdicts().iterator()));
        Decision whole = new Decision(charges.stream()
                .map(charge ->
                        requireNonNull(verdicts.get(charge.counter().tag())).next())
                .toList());
        return whole.admitted() ? whole : whole.undo();
    }
}
