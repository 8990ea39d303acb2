package dev.sluice.redis;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Charges limits that lie in different cluster slots: in parallel, with a refund to the others when one refuses.
 * Until the refund lands other requests may be refused, but none is admitted over a limit.
 */
final class CrossSlot {
    private CrossSlot() {}

    static CompletableFuture<Decision> charge(
            List<Charge> charges, Function<List<Charge>, CompletableFuture<Decision>> oneSlot) {
        Map<Integer, List<Charge>> byTag = charges.stream()
                .collect(Collectors.groupingBy(charge -> charge.counter().tag()));
        if (byTag.size() == 1) {
            return oneSlot.apply(charges);
        }
        List<CompletableFuture<Decision>> parts =
                byTag.values().stream().map(oneSlot).toList();
        return CompletableFuture.allOf(parts.toArray(CompletableFuture[]::new))
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        parts.forEach(part -> part.thenAccept(Decision::undo));
                    }
                })
                .thenApply(done -> combine(charges, parts));
    }

    private static Decision combine(List<Charge> charges, List<CompletableFuture<Decision>> parts) {
        Decision whole = new Decision(parts.stream()
                .flatMap(part -> part.join().verdicts().stream())
                .sorted(Comparator.comparingInt(verdict -> charges.indexOf(verdict.charge())))
                .toList());
        return whole.admitted() ? whole : whole.undo();
    }
}
