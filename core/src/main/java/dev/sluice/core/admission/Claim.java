package dev.sluice.core.admission;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Rule;

/** A charge, with the room in which the request would wait for it. */
public record Claim(Charge charge, WaitingRoom room) {
    Rule rule() {
        return charge.rule();
    }
}
