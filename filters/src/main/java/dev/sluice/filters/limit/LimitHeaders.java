package dev.sluice.filters.limit;

import dev.sluice.core.quota.Period;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Verdict;
import dev.sluice.filters.config.Settings.HeaderStyle;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.List;

/** The one formatter for draft-ietf-httpapi-ratelimit-headers-10 and the X-RateLimit headers. */
final class LimitHeaders {
    private static final AsciiString POLICY = AsciiString.cached("RateLimit-Policy");
    private static final AsciiString STATE = AsciiString.cached("RateLimit");
    private static final AsciiString LIMIT = AsciiString.cached("X-RateLimit-Limit");
    private static final AsciiString REMAINING = AsciiString.cached("X-RateLimit-Remaining");
    private static final AsciiString RESET = AsciiString.cached("X-RateLimit-Reset");

    private final boolean ietf;
    private final boolean legacy;
    private final String exposed;

    LimitHeaders(HeaderStyle style) {
        this.ietf = style == HeaderStyle.ALL || style == HeaderStyle.IETF;
        this.legacy = style == HeaderStyle.ALL || style == HeaderStyle.LEGACY;
        this.exposed = "Retry-After, Location" + (ietf ? ", " + POLICY + ", " + STATE : "")
                + (legacy ? ", " + LIMIT + ", " + REMAINING + ", " + RESET : "");
    }

    void write(List<Standing> standings, HttpHeaders headers) {
        long now = System.nanoTime();
        StringBuilder policies = new StringBuilder(64);
        StringBuilder states = new StringBuilder(64);
        Standing tightest = null;
        for (Standing standing : standings) {
            if (standing.isReported()) {
                appendPolicy(
                        item(policies, standing),
                        standing.verdict().charge().rule().quota());
                appendState(item(states, standing), standing, now);
                standing.demand().limit().responseOptions().extraHeaders().accept(standing.verdict(), headers);
                tightest = tightest == null || Standing.TIGHTEST_FIRST.compare(standing, tightest) < 0
                        ? standing
                        : tightest;
            }
        }
        if (tightest != null && ietf) {
            append(headers, POLICY, policies.toString());
            append(headers, STATE, states.toString());
        }
        if (tightest != null && legacy) {
            writeLegacy(tightest, now, headers);
        }
        if (headers.contains(HttpHeaderNames.ACCESS_CONTROL_ALLOW_ORIGIN)) {
            append(headers, HttpHeaderNames.ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
        }
    }

    /** A limit's name holds nothing that needs escaping. */
    private static StringBuilder item(StringBuilder list, Standing standing) {
        return list.append(list.isEmpty() ? "\"" : ", \"")
                .append(standing.demand().limit().name())
                .append('"');
    }

    private static void appendPolicy(StringBuilder item, Quota quota) {
        item.append(";q=").append(quota.count());
        if (!(quota instanceof RateQuota rate)) {
            item.append(";qu=\"concurrent-requests\"");
        } else if (rate.rate().period().isWholeSeconds()) {
            item.append(";w=").append(rate.periodMicros() / Period.SECOND_MICROS);
        }
    }

    private static void appendState(StringBuilder item, Standing standing, long now) {
        Verdict verdict = standing.verdict();
        item.append(";r=").append(verdict.remaining());
        if (!verdict.charge().rule().takesSlot() && verdict.outcome() != Verdict.Outcome.NEVER) {
            item.append(";t=").append(standing.resetSeconds(now));
        }
    }

    private static void writeLegacy(Standing tightest, long now, HttpHeaders headers) {
        Verdict verdict = tightest.verdict();
        headers.set(LIMIT, Long.toString(verdict.charge().rule().quota().count()));
        headers.set(REMAINING, Long.toString(verdict.remaining()));
        if (verdict.outcome() != Verdict.Outcome.NEVER) {
            headers.set(RESET, Long.toString(tightest.resetSeconds(now)));
        }
    }

    /** On one line with what is there, since many clients read only a header's first line. */
    private static void append(HttpHeaders headers, AsciiString name, String items) {
        if (headers.contains(name)) {
            headers.set(name, String.join(", ", headers.getAll(name)) + ", " + items);
        } else {
            headers.add(name, items);
        }
    }
}
