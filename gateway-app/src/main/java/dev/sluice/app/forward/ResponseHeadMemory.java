package dev.sluice.app.forward;

import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.engine.request.MemoryBudget;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Iterator;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes a large response head from the memory budget, since a head is held for as long as its response lasts. */
final class ResponseHeadMemory {
    /** The bound on connections allows for this much. */
    private static final int USUAL_BYTES = 6 * 1024;
    /** The decoder's buffer, the strings, and the buffer in which the client's head is encoded. */
    private static final int COPIES = 3;

    private static final int FIELD_BYTES = 160;

    private final Supplier<MemoryBudget.Reservation> budget;
    private MemoryBudget.@Nullable Reservation reservation;
    private long coveredBytes = USUAL_BYTES;

    ResponseHeadMemory(Supplier<MemoryBudget.Reservation> budget) {
        this.budget = budget;
    }

    /** Covers a head as far as it has arrived. If there is no room, empties it and returns false. */
    boolean tryHold(HttpHeaders headers) {
        long bytes = 0;
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> field = all.next();
            bytes += FIELD_BYTES
                    + COPIES
                            * ((long) field.getKey().length() + field.getValue().length());
        }
        if (bytes <= coveredBytes) {
            return true;
        }
        reservation = requireNonNullElseGet(reservation, budget);
        long more = bytes - coveredBytes;
        coveredBytes = bytes;
        if (reservation.tryGrow(more)) {
            return true;
        }
        // The decoder would keep the fields until the loop's round ends, and a round may refuse hundreds of heads.
        headers.clear();
        return false;
    }
}
