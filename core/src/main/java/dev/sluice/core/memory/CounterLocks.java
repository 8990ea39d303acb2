package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Each lock guards the counters whose hash ends in its number, so that a set of locks is the bits of one long. */
final class CounterLocks {
    private final Object[] locks = Stream.generate(Object::new).limit(Long.SIZE).toArray();

    Object of(CounterId counter) {
        return locks[number(counter)];
    }

    <T> T holding(List<Charge> charges, Supplier<T> work) {
        long needed = 0;
        for (Charge charge : charges) {
            needed |= 1L << number(charge.counter());
        }
        return holding(needed, work);
    }

    /** Lowest first, so that two requests cannot wait for each other. */
    private <T> T holding(long needed, Supplier<T> work) {
        if (needed == 0) {
            return work.get();
        }
        synchronized (locks[Long.numberOfTrailingZeros(needed)]) {
            return holding(needed & (needed - 1), work);
        }
    }

    private static int number(CounterId counter) {
        return (int) counter.low() & (Long.SIZE - 1);
    }
}
