package dev.sluice.engine.limit;

import dev.sluice.core.store.Verdict;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.function.BiConsumer;

/**
 * The headers and statuses of a limit's answers. Only routes moved from the stock gateway differ from {@link #USUAL}.
 *
 * @param extraHeaders adds headers of the limit's own
 * @param throwsOnLimit whether a refusal is raised as an exception, for a handler or a breaker to answer
 */
public record LimitResponseOptions(
        boolean setsHeaders,
        BiConsumer<Verdict, HttpHeaders> extraHeaders,
        HttpResponseStatus missingKeyStatus,
        boolean throwsOnLimit) {
    public static final LimitResponseOptions USUAL =
            new LimitResponseOptions(true, (verdict, headers) -> {}, HttpResponseStatus.FORBIDDEN, false);
}
