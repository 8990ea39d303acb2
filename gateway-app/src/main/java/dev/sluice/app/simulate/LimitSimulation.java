package dev.sluice.app.simulate;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.request.RequestView;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One limit on one route, as the log meets it. */
final class LimitSimulation {
    /** Large enough never to refuse, and small enough for exact arithmetic. */
    private static final long BOUNDLESS = 1_000_000_000;

    private static final CounterId UNLIMITED_TWIN = CounterId.of("unlimited twin");
    private static final Set<String> IN_EVERY_LOG = Set.of("ip", "route", "method", "path", "path-var");

    private final Limit limit;
    private final String expression;
    private final Rule unlimited;
    private final CallerStatistics callers;
    private final RequestCounts counts = new RequestCounts();
    private final Queue<Long> waitingUntil = new PriorityQueue<>();
    private final @Nullable String obstacle;
    private long linesWithoutKey;
    private boolean anyUser;

    /** Routes that share a limit share its callers. */
    LimitSimulation(Limit limit, boolean countsBytes, CallerStatistics callers) {
        this.limit = limit;
        this.expression = limit.key().toString();
        this.callers = callers;
        Rule rule = limit.rules().base();
        this.obstacle = countsBytes
                ? "a log does not say when bytes flowed"
                : rule.takesSlot() ? "a log does not say which requests overlapped" : null;
        this.unlimited = rule.takesSlot()
                ? rule
                : Rule.of(boundless((RateQuota) rule.quota())).withCost(rule.cost());
    }

    /** Null if the line is free of this limit, or does not hold its key. */
    @Nullable
    LimitCheck check(LogLine line, RequestView request) {
        Key key = obstacle == null ? key(line, request) : null;
        if (key == null) {
            linesWithoutKey++;
            return null;
        }
        return limit.check(key, request.client().address(), null);
    }

    /** As on one node: a request that finds the queue full must fit at once. */
    Charge charge(LimitCheck check, long nowMicros) {
        while (!waitingUntil.isEmpty() && waitingUntil.element() <= nowMicros) {
            waitingUntil.remove();
        }
        Charge charge = check.charge();
        return waitingUntil.size() < limit.node().room().size()
                ? charge
                : new Charge(charge.counter(), charge.rule().withMaxWait(0));
    }

    /** Counts the request under a limit that never refuses, to learn how much its caller would have needed. */
    void measure(LimitCheck check, MemoryStore store) {
        Verdict verdict = store.decide(
                        List.of(new Charge(check.charge().counter().under(UNLIMITED_TWIN), unlimited)))
                .verdicts()
                .get(0);
        callers.notePeak(check.key().counter(), BOUNDLESS - verdict.remaining());
    }

    void note(LimitCheck check, Verdict verdict, boolean admitted, long nowMicros) {
        if (verdict.isOver()) {
            counts.refused++;
            callers.noteRefusal(limit.key(), check.key());
        } else if (admitted) {
            counts.admit(verdict.waitMicros());
            if (verdict.waitMicros() > 0) {
                waitingUntil.add(nowMicros + verdict.waitMicros());
            }
        }
    }

    void noteMissingKey() {
        counts.refused++;
    }

    SimulationReport.LimitResult result() {
        List<String> notes = new ArrayList<>();
        boolean evaluated = obstacle == null && (linesWithoutKey == 0 || counts.admitted + counts.refused > 0);
        if (obstacle != null) {
            notes.add(obstacle);
        } else if (linesWithoutKey > 0) {
            notes.add(linesWithoutKey + " line(s) do not hold its key, " + expression);
        } else if (limit.key().names().contains("user") && !anyUser && counts.admitted + counts.refused > 0) {
            notes.add("no line names a user, so each address stood in for one");
        }
        if (evaluated && limit.rules().plan() != null) {
            notes.add("a log holds no plans, so every caller got the limit's own rate");
        }
        if (evaluated && limit.costHeader() != null) {
            notes.add("a log holds no reported costs, so each request cost 1");
        }
        String setting = unlimited.quota() instanceof TokenBucket ? "burst" : "count";
        return new SimulationReport.LimitResult(
                limit.name(),
                evaluated,
                !limit.rules().base().isEnforced(),
                counts.admitted,
                counts.delayed,
                counts.refused,
                callers.hardestHit(),
                callers.sizing(setting),
                notes);
    }

    private @Nullable Key key(LogLine line, RequestView request) {
        KeyExpression key = limit.key();
        anyUser |= line.user() != null || line.keys() != null;
        if (!key.names().stream().allMatch(part -> holds(line, part))) {
            CounterId logged = line.keys() == null ? null : line.keys().get(expression);
            return logged == null ? null : Key.hidden(logged);
        }
        Supplier<String> address = () -> LogLineViews.namesItsClient(request)
                ? line.client()
                : request.client().key();
        return key.key(
                index -> switch (key.names().get(index)) {
                    case "ip" -> address.get();
                    case "user" -> line.user();
                    default -> key.parts().get(index).read(request);
                },
                address);
    }

    private static boolean holds(LogLine line, String part) {
        int colon = part.indexOf(':');
        String kind = colon < 0 ? part : part.substring(0, colon);
        return switch (kind) {
            case "user", "query" -> line.keys() == null;
            case "host", "header" -> line.headers().containsKey(part.substring(colon + 1));
            default -> IN_EVERY_LOG.contains(kind);
        };
    }

    private static Quota boundless(RateQuota quota) {
        return quota instanceof SlidingWindow || quota instanceof FixedWindow
                ? quota.scaled(count -> BOUNDLESS)
                : new TokenBucket(quota.rate().withCount(Math.max(1, quota.count())), BOUNDLESS);
    }
}
