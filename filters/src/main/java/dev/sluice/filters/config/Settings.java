package dev.sluice.filters.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;

/** The {@code sluice.*} settings, checked. */
public record Settings(
        Clients clients,
        Users users,
        StoreSettings storage,
        HeaderStyle headers,
        int maxReplayBytes,
        ConnectionSettings connections,
        QueueSettings queue,
        @Nullable Decide decide,
        Duration drainDelay,
        @Nullable String adminToken,
        @Nullable String accessLog) {

    public record Clients(AddressRanges<Boolean> trustedProxies, String addressHeader, int ipv6Prefix) {}

    public record Users(
            @Nullable String header,
            @Nullable URI jwkSetUri,
            @Nullable String secret,
            @Nullable String issuer,
            List<String> audiences) {
        public boolean verifiesTokens() {
            return jwkSetUri != null || secret != null;
        }
    }

    /** Present in decision mode. */
    public record Decide(HttpStatusCode refusalStatus) {}

    public enum HeaderStyle {
        ALL,
        IETF,
        LEGACY,
        NONE
    }

    public static Settings read(RawConfig config, Problems problems) {
        Args args = new Args(config.merged("sluice"), problems.about("sluice"));
        Clients clients = clients(args);
        Settings settings = new Settings(
                clients,
                users(args, clients),
                StoreSettings.read(args),
                args.get("headers", Values.choice(HeaderStyle.class)).orElse(HeaderStyle.ALL),
                args.get("max-replay-size", Settings::replayBytes).orElse(1 << 20),
                ConnectionSettings.read(args),
                QueueSettings.read(args, config),
                decide(args),
                args.get("drain-delay", Values::duration).orElse(Duration.ofSeconds(5)),
                args.get("admin.token", Values::notBlank).orElse(null),
                args.get("access-log", Values::notBlank)
                        .filter(target -> !target.equals("false"))
                        .orElse(null));
        args.reportUnknown("setting");
        return settings;
    }

    private static Clients clients(Args args) {
        AddressRanges<Boolean> proxies = new AddressRanges<>();
        args.each("trusted-proxies", AddressRanges::parse).forEach(range -> proxies.put(range, true));
        if (proxies.isEmpty()) {
            args.forbid("client-ip-header", "is believed only from sluice.trusted-proxies, which is empty");
        }
        return new Clients(
                proxies,
                args.get("client-ip-header", Values::headerName).orElse("X-Forwarded-For"),
                args.get("ipv6-prefix", Values.integer(1, 128)).orElse(64));
    }

    private static Users users(Args args, Clients clients) {
        Users users = new Users(
                args.get("user.header", Values::headerName).orElse(null),
                args.get("user.jwt.jwk-set-uri", Settings::webAddress).orElse(null),
                args.get("user.jwt.secret", Settings::signingSecret).orElse(null),
                args.get("user.jwt.issuer", Values::notBlank).orElse(null),
                args.each("user.jwt.audience", Values::notBlank));
        if (clients.trustedProxies().isEmpty()) {
            args.forbid("user.header", "is believed only from sluice.trusted-proxies, which is empty");
        }
        if (args.has("user.jwt.jwk-set-uri")) {
            args.forbid("user.jwt.secret", "cannot be combined with user.jwt.jwk-set-uri");
        } else if (!args.has("user.jwt.secret")) {
            args.forbid("user.jwt.issuer", "needs user.jwt.jwk-set-uri or user.jwt.secret");
            args.forbid("user.jwt.audience", "needs user.jwt.jwk-set-uri or user.jwt.secret");
        }
        return users;
    }

    private static @Nullable Decide decide(Args args) {
        HttpStatusCode status = args.get(
                        "decide.refusal-status", Values.integer(400, 599).andThen(HttpStatusCode::valueOf))
                .orElse(HttpStatus.TOO_MANY_REQUESTS);
        return args.flag("decide.enabled", false) ? new Decide(status) : null;
    }

    private static int replayBytes(String text) {
        long bytes = Values.bytes(text);
        if (bytes > 1 << 29) {
            throw new IllegalArgumentException("must be at most 512MB");
        }
        return (int) bytes;
    }

    private static URI webAddress(String text) {
        if (!text.matches("(?i)https?://.+")) {
            throw new IllegalArgumentException("'" + text + "' is not an http or https URL");
        }
        return URI.create(text);
    }

    private static String signingSecret(String text) {
        if (text.getBytes(UTF_8).length < 32) {
            throw new IllegalArgumentException("must be at least 32 bytes long, as HS256 requires");
        }
        return text;
    }
}
