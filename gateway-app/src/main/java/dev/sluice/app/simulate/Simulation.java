package dev.sluice.app.simulate;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.URI_TEMPLATE_VARIABLES_ATTRIBUTE;

import dev.sluice.app.routing.Catalog;
import dev.sluice.app.routing.RouteIndex;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Verdict;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.spelling.LookAlikeRoutes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;

/** One replay. */
public final class Simulation {
    private static final Pattern NOT_IN_A_LOG = Pattern.compile(
            "(After|Before|Between|Cookie|Header|Host|Query|ReadBody|Version|Weight)(RoutePredicateFactory\\$)?Config");

    private record RouteTrial(Route route, List<LimitSimulation> limits, RequestCounts tally) {}

    private record Asked(LimitSimulation trial, Limit.Demand demand) {
        boolean sharesLimit(Limit.Demand other) {
            return demand.limit().identity().equals(other.limit().identity());
        }
    }

    private final RouteIndex index;
    private final LookAlikeRoutes lookAlikes;
    private final Map<String, RouteTrial> routes = new LinkedHashMap<>();
    private final LoggedExchanges exchanges;
    private final MemoryStore store = new MemoryStore(() -> this.nowMicros, Integer.MAX_VALUE);
    private long nowMicros = Long.MIN_VALUE;
    private long unrouted;
    private long late;

    /** The routes must be in the order in which they are tried. */
    public Simulation(List<Route> all, int ipv6Prefix) {
        this.exchanges = new LoggedExchanges(ipv6Prefix);
        this.index = new RouteIndex(all, "");
        this.lookAlikes = new LookAlikeRoutes(all, "");
        Map<CounterId, CallerStatistics> callers = new HashMap<>();
        for (Route route : all) {
            List<Limit> counting = LimitFilter.limitsOf(route).toList();
            List<LimitSimulation> limits = Catalog.limitsOf(route)
                    .map(limit -> new LimitSimulation(
                            limit,
                            !counting.contains(limit),
                            callers.computeIfAbsent(limit.identity(), first -> new CallerStatistics())))
                    .toList();
            routes.put(route.getId(), new RouteTrial(route, limits, new RequestCounts()));
        }
    }

    public SimulationReport replay(LogReader log) throws IOException {
        log.forEach(line -> {
            try {
                replay(line);
            } catch (LogLine.Unusable e) {
                log.skip(line.number(), String.valueOf(e.getMessage()));
            }
        });
        List<SimulationReport.RouteResult> results =
                routes.values().stream().map(Simulation::result).toList();
        ToLongFunction<ToLongFunction<SimulationReport.RouteResult>> total =
                count -> results.stream().mapToLong(count).sum();
        return new SimulationReport(
                log.lines(),
                total.applyAsLong(SimulationReport.RouteResult::admitted),
                total.applyAsLong(SimulationReport.RouteResult::delayed),
                total.applyAsLong(SimulationReport.RouteResult::refused),
                unrouted,
                late,
                log.skipped(),
                results);
    }

    private void replay(LogLine line) throws LogLine.Unusable {
        ServerWebExchange exchange = exchanges.of(line);
        if (line.micros() < nowMicros) {
            late++;
        }
        nowMicros = Math.max(nowMicros, line.micros());
        Route route = index.find(exchange).block();
        if (route == null) {
            unrouted++;
            return;
        }
        RouteTrial trial = requireNonNull(routes.get(route.getId()));
        List<Asked> asked = new ArrayList<>(trial.limits().size());
        boolean hasKeys = ask(trial, line, exchange, asked);
        for (LookAlikeRoutes.Match match : lookAlikes.find(exchange, route.getId())) {
            exchange.getAttributes().put(URI_TEMPLATE_VARIABLES_ATTRIBUTE, match.variables());
            hasKeys = hasKeys && ask(requireNonNull(routes.get(match.route().getId())), line, exchange, asked);
        }
        if (hasKeys) {
            decide(asked, trial.tally());
        } else {
            trial.tally().refused++;
        }
    }

    /** Adds the request's demands under a route's limits. Returns false if a key is missing or ambiguous. */
    private boolean ask(RouteTrial trial, LogLine line, ServerWebExchange exchange, List<Asked> asked) {
        for (LimitSimulation limit : trial.limits()) {
            try {
                Limit.Demand demand = limit.demand(line, exchange);
                if (demand != null && asked.stream().noneMatch(earlier -> earlier.sharesLimit(demand))) {
                    limit.measure(demand, store);
                    asked.add(new Asked(limit, demand));
                }
            } catch (Rejection missingOrAmbiguousKey) {
                limit.noteMissingKey();
                return false;
            }
        }
        return true;
    }

    private void decide(List<Asked> asked, RequestCounts tally) {
        for (Iterator<Asked> all = asked.iterator(); all.hasNext(); ) {
            Asked each = all.next();
            Charge charge = each.demand().claim().charge();
            if (charge.rule().refusesAll()) {
                each.trial().note(each.demand(), Verdict.uncounted(charge, Verdict.Outcome.NEVER), false, nowMicros);
                all.remove();
                if (charge.rule().isEnforced()) {
                    tally.refused++;
                    return;
                }
            }
        }
        Decision decision = store.decide(asked.stream()
                .map(each -> each.trial().charge(each.demand(), nowMicros))
                .toList());
        for (int i = 0; i < asked.size(); i++) {
            asked.get(i)
                    .trial()
                    .note(asked.get(i).demand(), decision.verdicts().get(i), decision.admitted(), nowMicros);
        }
        if (decision.admitted()) {
            tally.admit(decision.waitMicros());
        } else {
            tally.refused++;
        }
    }

    private static SimulationReport.RouteResult result(RouteTrial trial) {
        Set<String> notes = new TreeSet<>();
        trial.route().getPredicate().accept(predicate -> {
            Matcher kind = NOT_IN_A_LOG.matcher(
                    predicate.getConfig() == null
                            ? ""
                            : predicate.getConfig().getClass().getName());
            if (kind.find()) {
                notes.add("its " + kind.group(1)
                        + " predicate sees only what the log holds, so it may match other requests than it did");
            }
        });
        RequestCounts tally = trial.tally();
        return new SimulationReport.RouteResult(
                trial.route().getId(),
                tally.admitted,
                tally.delayed,
                tally.refused,
                List.copyOf(notes),
                trial.limits().stream().map(LimitSimulation::result).toList());
    }
}
