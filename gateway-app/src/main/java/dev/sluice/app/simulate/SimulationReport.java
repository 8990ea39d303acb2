package dev.sluice.app.simulate;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a replay found. The delayed are among the admitted.
 *
 * @param late lines too far out of order to sort, which were replayed at the time reached by then
 */
public record SimulationReport(
        long lines,
        long admitted,
        long delayed,
        long refused,
        long unrouted,
        long late,
        List<Skipped> skipped,
        List<RouteResult> routes) {
    public record Skipped(String reason, long lines, long firstLine) {}

    public record RouteResult(
            String id, long admitted, long delayed, long refused, List<String> notes, List<LimitResult> limits) {}

    public record LimitResult(
            String name,
            boolean evaluated,
            boolean shadow,
            long admitted,
            long delayed,
            long refused,
            List<Caller> hardestHit,
            @Nullable Sizing smallestLimit,
            List<String> notes) {}

    public record Caller(String key, long refused) {}

    /**
     * The smallest value of a setting under which 99 % and 99.9 % of callers would never have been refused.
     *
     * @param setting a window's count, or a bucket's burst at its present rate
     */
    public record Sizing(String setting, long callers, boolean sampled, long spares99, long spares999) {}

    public String toJson() {
        return JsonMapper.shared().writerWithDefaultPrettyPrinter().writeValueAsString(this);
    }

    public String toText() {
        List<String> text = new ArrayList<>();
        text.add(format("%,d lines: %s, %,d matched no route", lines, counts(admitted, delayed, refused), unrouted));
        skipped.forEach(each -> text.add(
                format("  skipped %,d: %s (first at line %d)", each.lines(), each.reason(), each.firstLine())));
        if (late > 0) {
            text.add(format("  %,d were too far out of order to sort, and were replayed late", late));
        }
        for (RouteResult route : routes) {
            text.add(format("%nroute %s: %s", route.id(), counts(route.admitted(), route.delayed(), route.refused())));
            route.notes().forEach(note -> text.add("  note: " + note));
            route.limits().forEach(limit -> describe(limit, text));
        }
        return String.join(System.lineSeparator(), text);
    }

    private static void describe(LimitResult limit, List<String> text) {
        text.add("  limit " + limit.name() + (limit.shadow() ? " (shadow)" : "") + ": "
                + (limit.evaluated() ? counts(limit.admitted(), limit.delayed(), limit.refused()) : "not evaluated"));
        limit.notes().forEach(note -> text.add("    note: " + note));
        Sizing sizing = limit.smallestLimit();
        if (sizing != null) {
            text.add(format(
                    "    a %s of %,d would spare 99 %% of %s%,d caller(s), and %,d would spare 99.9 %%",
                    sizing.setting(),
                    sizing.spares99(),
                    sizing.sampled() ? "about " : "",
                    sizing.callers(),
                    sizing.spares999()));
        }
        // A log's text must not reach the terminal as control codes.
        limit.hardestHit()
                .forEach(caller -> text.add(format(
                        "    %,10d refused  %s", caller.refused(), caller.key().replaceAll("\\p{Cc}", "?"))));
    }

    private static String counts(long admitted, long delayed, long refused) {
        return format("%,d admitted (%,d of them delayed), %,d refused", admitted, delayed, refused);
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
