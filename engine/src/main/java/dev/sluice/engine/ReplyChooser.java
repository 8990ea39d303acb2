package dev.sluice.engine;

import dev.sluice.engine.reply.FixedResponse;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.reply.ReplyChoice;
import dev.sluice.engine.reply.StaleCopy;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.request.RequestView;
import org.jspecify.annotations.Nullable;

/** Chooses among the parts of an {@code on-limit} or a {@code fallback}. */
public final class ReplyChooser {
    private ReplyChooser() {}

    /** Null if no part applies, so that the refusal or the upstream's own outcome stands. */
    public static @Nullable ReplyChoice choose(
            Reply reply, Refusal refusal, RequestView request, RequestContext context) {
        if (context.delivery() != null) {
            return null;
        }
        StaleStore.Lookup lookup = context.staleLookup();
        StaleCopy copy = reply.stale() == null || lookup == null ? null : lookup.find(reply.stale());
        if (copy != null && copy.tryHold()) {
            context.atEnd(copy::release);
            return copy;
        }
        if (reply.action() instanceof FixedResponse fixed) {
            return fixed.inPlaceOf(refusal, request.method());
        }
        // A request that comes back to a reply is going round in a circle.
        return reply.action() instanceof Reply.Forward forward
                        && context.attempts().mayForward(request)
                        && context.isFirstVisit(forward)
                ? forward
                : null;
    }
}
