package dev.sluice.filters.limit;

import dev.sluice.core.store.Verdict;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.function.BiConsumer;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;

/**
 * How a limit speaks to callers. Only routes moved from the stock gateway differ from {@link #USUAL}.
 *
 * @param extraHeaders adds headers of the limit's own
 * @param throwsOnLimit whether a refusal is raised as an exception, for a handler or a breaker to answer
 */
public record LimitResponseOptions(
        boolean setsHeaders,
        BiConsumer<Verdict, HttpHeaders> extraHeaders,
        HttpStatusCode missingKeyStatus,
        boolean throwsOnLimit) {
    public static final LimitResponseOptions USUAL = new LimitResponseOptions(true, (verdict, headers) -> {}, HttpStatus.FORBIDDEN, false);
}
