package dev.sluice.engine;

import dev.sluice.core.quota.Period;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Verdict;
import dev.sluice.engine.limit.LimitCheck;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.List;

/** The one formatter for draft-ietf-httpapi-ratelimit-headers-10 and the X-RateLimit headers. */
public final class LimitHeaders {
    private static final AsciiString POLICY = AsciiString.cached("RateLimit-Policy");
    private static final AsciiString STATE = AsciiString.cached("RateLimit");
    private static final AsciiString LIMIT = AsciiString.cached("X-RateLimit-Limit");
    private static final AsciiString REMAINING = AsciiString.cached("X-RateLimit-Remaining");
    private static final AsciiString RESET = AsciiString.cached("X-RateLimit-Reset");

    /** Which of the two families are sent. */
    public enum Style {
        ALL,
        IETF,
        LEGACY,
        NONE
    }

    private final boolean ietf;
    private final boolean legacy;
    private final String exposed;

    LimitHeaders(Style style) {
        this.ietf = style == Style.ALL || style == Style.IETF;
        this.legacy = style == Style.ALL || style == Style.LEGACY;
        this.exposed = "Retry-After, Location" + (ietf ? ", " + POLICY + ", " + STATE : "")
                + (legacy ? ", " + LIMIT + ", " + REMAINING + ", " + RESET : "");
    }

    void write(List<LimitCheck> checks, long now, HttpHeaders headers) {
        StringBuilder policies = new StringBuilder(64);
        StringBuilder states = new StringBuilder(64);
        LimitCheck tightest = null;
        for (LimitCheck check : checks) {
            if (isReported(check)) {
                appendPolicy(
                        item(policies, check), check.verdict().charge().rule().quota());
                appendState(item(states, check), check, now);
                check.limit().responseOptions().extraHeaders().accept(check.verdict(), headers);
                tightest =
                        tightest == null || LimitCheck.TIGHTEST_FIRST.compare(check, tightest) < 0 ? check : tightest;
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

    private static boolean isReported(LimitCheck check) {
        Verdict.Outcome outcome = check.verdict().outcome();
        return check.limit().responseOptions().setsHeaders()
                && check.rule().isEnforced()
                && outcome != Verdict.Outcome.UNCHECKED
                && outcome != Verdict.Outcome.UNAVAILABLE;
    }

    /** A limit's name holds nothing that needs escaping. */
    private static StringBuilder item(StringBuilder list, LimitCheck check) {
        return list.append(list.isEmpty() ? "\"" : ", \"")
                .append(check.limit().name())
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

    private static void appendState(StringBuilder item, LimitCheck check, long now) {
        Verdict verdict = check.verdict();
        item.append(";r=").append(verdict.remaining());
        if (!verdict.charge().rule().takesSlot() && verdict.outcome() != Verdict.Outcome.NEVER) {
            item.append(";t=").append(check.resetSeconds(now));
        }
    }

    private static void writeLegacy(LimitCheck tightest, long now, HttpHeaders headers) {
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
