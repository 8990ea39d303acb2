package dev.sluice.filters.queue;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.limit.Limit.Demand;
import dev.sluice.filters.request.HarmlessHeaders;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;

/** Lets an Idempotency-Key find the first request's ticket again, but only for the same caller and the same request. */
final class IdempotentTickets {
    private final QueueCipher cipher;

    IdempotentTickets(QueueCipher cipher) {
        this.cipher = cipher;
    }

    /**
     * Empty without a key. Any header that could be a credential tells callers apart. Taking one caller for two does no
     * harm, since both entries reach the upstream with the same key; taking two for one would lose an order.
     */
    Optional<String> ticket(ServerWebExchange exchange, Demand demand) {
        RequestContext state = RequestContext.of(exchange);
        ServerHttpRequest request = state.original();
        String key = request.getHeaders().getFirst(Attempts.IDEMPOTENCY_KEY);
        if (!StringUtils.hasText(key)) {
            return Optional.empty();
        }
        List<String> keyParts = demand.limit().key().names();
        boolean hasKey = demand.key().missing() == null;
        boolean hasUser = hasKey && keyParts.contains("user");
        // A user stays the same when their token is renewed, and the limit's key already holds its own headers.
        List<String> others = HarmlessHeaders.others(request.getHeaders()).stream()
                .filter(line -> !(hasUser && line.startsWith("authorization:")))
                .filter(line -> !keyParts.contains("header:" + line.substring(0, line.indexOf(':'))))
                .toList();
        String credentials = hasUser ? null : firstCredentials(request.getHeaders());
        boolean keyNamesCaller = hasUser || (hasKey && demand.limit().key().canBeInvented());
        String address = state.client().address().getHostAddress();
        List<String> parts = new ArrayList<>(List.of(
                demand.claim().charge().counter().toHex(),
                requireNonNullElse(credentials, keyNamesCaller ? "" : address),
                request.getMethod().name(),
                request.getURI().getRawPath(),
                key));
        others.stream()
                .filter(line -> !line.equals("authorization:" + credentials) && !line.equals("cookie:" + credentials))
                .forEach(parts::add);
        return Optional.of(cipher.ticketFor(parts));
    }

    /** Equal for a repeat, and different for another request under the same key. */
    String fingerprint(ServerWebExchange exchange, ByteBuffer body) {
        URI uri = RequestContext.of(exchange).original().getURI();
        return cipher.ticketFor(List.of(
                String.valueOf(uri.getHost()).toLowerCase(Locale.ROOT),
                requireNonNullElse(uri.getRawQuery(), ""),
                ISO_8859_1.decode(body.duplicate()).toString()));
    }

    private static @Nullable String firstCredentials(HttpHeaders headers) {
        String authorization = headers.getFirst(HttpHeaders.AUTHORIZATION);
        return authorization != null ? authorization : headers.getFirst(HttpHeaders.COOKIE);
    }
}
