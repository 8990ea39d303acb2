package dev.sluice.core.admission;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One request's charges, each with its latest verdict and its place in a waiting room. Confined to one thread. */
final class PendingCharges {
    private final Store store;
    private final Executor loop;
    private final List<Entry> entries;

    PendingCharges(Store store, List<Charge> charges, IntFunction<WaitingRoom> rooms, Executor loop) {
        this.store = store;
        this.loop = loop;
        this.entries = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            entries.add(new Entry(charges.get(i), rooms.apply(i)));
        }
    }

    static final class Entry {
        final Charge asked;
        private final WaitingRoom room;
        Verdict verdict;
        private boolean inRoom;

        private Entry(Charge asked, WaitingRoom room) {
            this.asked = asked;
            this.room = room;
            this.verdict = Verdict.uncounted(asked, rule().refusesAll() ? Outcome.NEVER : Outcome.UNCHECKED);
        }

        Rule rule() {
            return asked.rule();
        }

        boolean isInRoom() {
            return inRoom;
        }

        /** Takes a place in the waiting room, if the rule waits and there is one. */
        boolean tryEnterRoom() {
            inRoom = inRoom || (rule().mayWait() && room.tryEnter());
            return inRoom;
        }

        void leaveRoom() {
            if (inRoom) {
                inRoom = false;
                room.leave();
            }
        }

        /** Without a place to wait in, the request must fit now. */
        private Charge charge() {
            boolean mustFitNow = rule().mayWait() && !inRoom && !rule().takesSlot();
            return mustFitNow ? new Charge(asked.counter(), rule().withMaxWait(0)) : asked;
        }
    }

    /** The entries that need the store's answer and pass the test. */
    List<Entry> select(Predicate<Rule> test) {
        List<Entry> selected = new ArrayList<>(entries.size());
        for (Entry entry : entries) {
            if (!entry.rule().refusesAll() && test.test(entry.rule())) {
                selected.add(entry);
            }
        }
        return selected;
    }

    /** Charges the entries, all or none, and continues on the request's own thread. */
    void charge(List<Entry> selected, Runnable next) {
        if (selected.isEmpty()) {
            next.run();
            return;
        }
        List<Charge> charges = new ArrayList<>(selected.size());
        for (Entry entry : selected) {
            charges.add(entry.charge());
        }
        CompletableFuture<Decision> answer = store.charge(charges);
        BiConsumer<Decision, @Nullable Throwable> note = (decision, failure) -> {
            for (int i = 0; i < selected.size(); i++) {
                selected.get(i).verdict = failure == null
                        ? decision.verdicts().get(i)
                        : Verdict.uncounted(charges.get(i), Outcome.UNAVAILABLE);
            }
            next.run();
        };
        if (answer.isDone()) {
            answer.whenComplete(note);
        } else {
            answer.whenCompleteAsync(note, loop);
        }
    }

    Decision decision() {
        List<Verdict> verdicts = new ArrayList<>(entries.size());
        for (Entry entry : entries) {
            verdicts.add(entry.verdict);
        }
        return new Decision(verdicts);
    }

    boolean isRefused() {
        for (Entry entry : entries) {
            if (entry.verdict.refuses()) {
                return true;
            }
        }
        return false;
    }

    void leaveRooms() {
        for (Entry entry : entries) {
            entry.leaveRoom();
        }
    }

    /** Gives back the grants whose rules pass the test. Each is given back once, however often this is called. */
    void undo(Predicate<Rule> test) {
        for (Entry entry : entries) {
            if (test.test(entry.rule())) {
                entry.verdict = entry.verdict.undo();
            }
        }
    }
}
