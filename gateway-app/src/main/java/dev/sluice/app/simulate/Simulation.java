package dev.sluice.app.simulate;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.URI_TEMPLATE_VARIABLES_ATTRIBUTE;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestView;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.routing.LookAlikeRoutes;
import dev.sluice.filters.routing.RouteLimits;
import dev.sluice.filters.routing.RouteTable;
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

/** One replay. */
public final class Simulation {
    private static final Pattern NOT_IN_A_LOG = Pattern.compile(
            "(After|Before|Between|Cookie|Header|Host|Query|ReadBody|Version|Weight)(RoutePredicateFactory\\$)?Config");

    private record RouteSimulation(Route route, List<LimitSimulation> limits, RequestCounts counts) {}

    private record Asked(LimitSimulation simulation, LimitCheck check) {
        boolean sharesLimit(LimitCheck other) {
            return check.limit().identity().equals(other.limit().identity());
        }
    }

    private final RouteTable table;
    private final Map<String, RouteSimulation> routes = new LinkedHashMap<>();
    private final LogLineViews views;
    private final MemoryStore store = new MemoryStore(() -> this.nowMicros, Integer.MAX_VALUE);
    private long nowMicros = Long.MIN_VALUE;
    private long unrouted;
    private long late;

    /** The routes must be in the order in which they are tried. */
    public Simulation(List<Route> all, int ipv6Prefix) {
        this.views = new LogLineViews(ipv6Prefix);
        this.table = new RouteTable(all, "");
        Map<CounterId, CallerStatistics> callers = new HashMap<>();
        for (Route route : all) {
            List<Limit> counting = LimitFilter.limitsOf(route).toList();
            List<LimitSimulation> limits = RouteLimits.limitsOf(route)
                    .map(limit -> new LimitSimulation(
                            limit,
                            !counting.contains(limit),
                            callers.computeIfAbsent(limit.identity(), first -> new CallerStatistics())))
                    .toList();
            routes.put(route.getId(), new RouteSimulation(route, limits, new RequestCounts()));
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
        ExchangeView request = views.of(line);
        if (line.micros() < nowMicros) {
            late++;
        }
        nowMicros = Math.max(nowMicros, line.micros());
        Route route = table.find(request).block();
        if (route == null) {
            unrouted++;
            return;
        }
        RouteSimulation simulation = requireNonNull(routes.get(route.getId()));
        List<Asked> asked = new ArrayList<>(simulation.limits().size());
        boolean hasKeys = ask(simulation, line, request, asked);
        for (LookAlikeRoutes.Match match : table.lookAlikes().find(request, route.getId())) {
            request.attributes().put(URI_TEMPLATE_VARIABLES_ATTRIBUTE, match.variables());
            hasKeys = hasKeys && ask(requireNonNull(routes.get(match.route().getId())), line, request, asked);
        }
        if (hasKeys) {
            decide(asked, simulation.counts());
        } else {
            simulation.counts().refused++;
        }
    }

    /** Adds the request's demands under a route's limits. Returns false if a key is missing or ambiguous. */
    private boolean ask(RouteSimulation simulation, LogLine line, RequestView request, List<Asked> asked) {
        for (LimitSimulation limit : simulation.limits()) {
            try {
                LimitCheck check = limit.check(line, request);
                if (check != null && asked.stream().noneMatch(earlier -> earlier.sharesLimit(check))) {
                    limit.measure(check, store);
                    asked.add(new Asked(limit, check));
                }
            } catch (Rejection missingOrAmbiguousKey) {
                limit.noteMissingKey();
                return false;
            }
        }
        return true;
    }

    private void decide(List<Asked> asked, RequestCounts counts) {
        for (Iterator<Asked> all = asked.iterator(); all.hasNext(); ) {
            Asked each = all.next();
            Charge charge = each.check().charge();
            if (charge.rule().refusesAll()) {
                each.simulation()
                        .note(each.check(), Verdict.uncounted(charge, Verdict.Outcome.NEVER), false, nowMicros);
                all.remove();
                if (charge.rule().isEnforced()) {
                    counts.refused++;
                    return;
                }
            }
        }
        Decision decision = store.decide(asked.stream()
                .map(each -> each.simulation().charge(each.check(), nowMicros))
                .toList());
        for (int i = 0; i < asked.size(); i++) {
            asked.get(i)
                    .simulation()
                    .note(asked.get(i).check(), decision.verdicts().get(i), decision.admitted(), nowMicros);
        }
        if (decision.admitted()) {
            counts.admit(decision.waitMicros());
        } else {
            counts.refused++;
        }
    }

    private static SimulationReport.RouteResult result(RouteSimulation simulation) {
        Set<String> notes = new TreeSet<>();
        simulation.route().getPredicate().accept(predicate -> {
            Matcher kind = NOT_IN_A_LOG.matcher(
                    predicate.getConfig() == null
                            ? ""
                            : predicate.getConfig().getClass().getName());
            if (kind.find()) {
                notes.add("its " + kind.group(1)
                        + " predicate sees only what the log holds, so it may match other requests than it did");
            }
        });
        RequestCounts counts = simulation.counts();
        return new SimulationReport.RouteResult(
                simulation.route().getId(),
                counts.admitted,
                counts.delayed,
                counts.refused,
                List.copyOf(notes),
                simulation.limits().stream().map(LimitSimulation::result).toList());
    }
}
