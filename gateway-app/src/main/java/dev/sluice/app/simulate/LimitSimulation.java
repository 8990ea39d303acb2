package dev.sluice.app.simulate;

import static java.util.Objects.requireNonNull;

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
import dev.sluice.filters.key.Key;
import dev.sluice.filters.key.KeyExpression;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.request.RequestContext;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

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
    private final RequestCounts tally = new RequestCounts();
    private final Queue<Long> waitingUntil = new PriorityQueue<>();
    private final @Nullable String obstacle;
    private long linesWithoutKey;
    private boolean anyUser;

    /** Routes that share a limit share its callers. */
    LimitSimulation(Limit limit, boolean countsBytes, CallerStatistics callers) {
        this.limit = limit;
        this.expression = limit.key().toString();
        this.callers = callers;
        Rule rule = limit.tiers().base();
        this.obstacle = countsBytes
                ? "a log does not say when bytes flowed"
                : rule.takesSlot() ? "a log does not say which requests overlapped" : null;
        this.unlimited = rule.takesSlot()
                ? rule
                : Rule.of(boundless((RateQuota) rule.quota())).withCost(rule.cost());
    }

    /** Null if the line is free of this limit, or does not hold its key. */
    Limit.@Nullable Demand demand(LogLine line, ServerWebExchange exchange) {
        Key key = obstacle == null ? key(line, exchange) : null;
        if (key == null) {
            linesWithoutKey++;
            return null;
        }
        return limit.demand(key, RequestContext.of(exchange).client().address(), null);
    }

    /** As on one node: a request that finds the queue full must fit at once. */
    Charge charge(Limit.Demand demand, long nowMicros) {
        while (!waitingUntil.isEmpty() && waitingUntil.element() <= nowMicros) {
            waitingUntil.remove();
        }
        Charge charge = demand.claim().charge();
        return waitingUntil.size() < limit.node().room().size()
                ? charge
                : new Charge(charge.counter(), charge.rule().withMaxWait(0));
    }

    /** Counts the request under a limit that never refuses, to learn how much its caller would have needed. */
    void measure(Limit.Demand demand, MemoryStore store) {
        Verdict verdict = store.decide(
                        List.of(new Charge(demand.claim().charge().counter().under(UNLIMITED_TWIN), unlimited)))
                .verdicts()
                .get(0);
        callers.notePeak(demand.key().counter(), BOUNDLESS - verdict.remaining());
    }

    void note(Limit.Demand demand, Verdict verdict, boolean admitted, long nowMicros) {
        if (verdict.isOver()) {
            tally.refused++;
            callers.noteRefusal(limit.key(), demand.key());
        } else if (admitted) {
            tally.admit(verdict.waitMicros());
            if (verdict.waitMicros() > 0) {
                waitingUntil.add(nowMicros + verdict.waitMicros());
            }
        }
    }

    void noteMissingKey() {
        tally.refused++;
    }

    SimulationReport.LimitResult result() {
        List<String> notes = new ArrayList<>();
        boolean evaluated = obstacle == null && (linesWithoutKey == 0 || tally.admitted + tally.refused > 0);
        if (obstacle != null) {
            notes.add(obstacle);
        } else if (linesWithoutKey > 0) {
            notes.add(linesWithoutKey + " line(s) do not hold its key, " + expression);
        } else if (limit.key().names().contains("user") && !anyUser && tally.admitted + tally.refused > 0) {
            notes.add("no line names a user, so each address stood in for one");
        }
        if (evaluated && limit.tiers().plan() != null) {
            notes.add("a log holds no plans, so every caller got the limit's own rate");
        }
        if (evaluated && limit.costHeader() != null) {
            notes.add("a log holds no reported costs, so each request cost 1");
        }
        String setting = unlimited.quota() instanceof TokenBucket ? "burst" : "count";
        return new SimulationReport.LimitResult(
                limit.name(),
                evaluated,
                !limit.tiers().base().isEnforced(),
                tally.admitted,
                tally.delayed,
                tally.refused,
                callers.hardestHit(),
                callers.sizing(setting),
                notes);
    }

    private @Nullable Key key(LogLine line, ServerWebExchange exchange) {
        KeyExpression key = limit.key();
        anyUser |= line.user() != null || line.keys() != null;
        if (!key.names().stream().allMatch(part -> holds(line, part))) {
            CounterId logged = line.keys() == null ? null : line.keys().get(expression);
            return logged == null ? null : Key.hidden(logged);
        }
        Supplier<String> address = () -> LoggedExchanges.namesItsClient(exchange)
                ? line.client()
                : requireNonNull(key.address().read(exchange));
        return key.key(
                index -> switch (key.names().get(index)) {
                    case "ip" -> address.get();
                    case "user" -> line.user();
                    default -> key.parts().get(index).read(exchange);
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
