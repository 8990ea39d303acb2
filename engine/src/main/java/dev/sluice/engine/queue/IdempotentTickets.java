package dev.sluice.engine.queue;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.HarmlessHeaders;
import dev.sluice.engine.request.RequestView;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Lets an Idempotency-Key find the first request's ticket again, but only for the same caller and the same request. */
final class IdempotentTickets {
    /** The subject is in the limit's key. */
    private static final Set<String> RENEWED_CLAIMS = Set.of("sub", "exp", "iat", "nbf", "jti");

    private final QueueCipher cipher;

    IdempotentTickets(QueueCipher cipher) {
        this.cipher = cipher;
    }

    /**
     * Empty without a key. Any header that could be a credential tells callers apart. Taking one caller for two does no
     * harm, since both entries reach the upstream with the same key; taking two for one would lose an order.
     */
    Optional<String> ticket(RequestView request, LimitCheck check) {
        String key = request.header(Attempts.IDEMPOTENCY_KEY);
        if (key == null || key.isBlank()) {
            return Optional.empty();
        }
        List<String> keyParts = check.limit().key().names();
        boolean hasKey = check.key().missing() == null;
        boolean hasUser = hasKey && keyParts.contains("user");
        Map<String, Object> claims =
                hasUser ? requireNonNullElse(request.resolved().claims(), Map.of()) : Map.of();
        // A verified token is known by its claims, so that it may be renewed. The limit's key holds its own headers.
        List<String> others = HarmlessHeaders.others(request).stream()
                .filter(line -> claims.isEmpty() || !line.startsWith("authorization:"))
                .filter(line -> !keyParts.contains("header:" + line.substring(0, line.indexOf(':'))))
                .toList();
        String credentials = hasUser ? null : firstCredentials(request);
        boolean keyNamesCaller = hasUser || (hasKey && check.limit().key().canBeInvented());
        String address = request.client().address().getHostAddress();
        List<String> parts = new ArrayList<>(List.of(
                check.counter().toHex(),
                requireNonNullElse(credentials, keyNamesCaller ? "" : address),
                request.method(),
                request.uri().getRawPath(),
                key));
        others.stream()
                .filter(line -> !line.equals("authorization:" + credentials) && !line.equals("cookie:" + credentials))
                .forEach(parts::add);
        new TreeMap<>(claims).forEach((name, value) -> {
            if (!RENEWED_CLAIMS.contains(name)) {
                parts.add(name + "=" + value);
            }
        });
        return Optional.of(cipher.ticketFor(parts));
    }

    /** Equal for a repeat, and different for another request under the same key. */
    String fingerprint(URI uri, ByteBuffer body) {

        return cipher.ticketFor(List.of(
                String.valueOf(uri.getHost()).toLowerCase(Locale.ROOT),
                requireNonNullElse(uri.getRawQuery(), ""),
                ISO_8859_1.decode(body.duplicate()).toString()));
    }

    private static @Nullable String firstCredentials(RequestView request) {
        String authorization = request.header("Authorization");
        return authorization != null ? authorization : request.header("Cookie");
    }
}
