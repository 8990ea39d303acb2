package dev.sluice.filters.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.LimitHeaders;
import dev.sluice.engine.request.AddressRanges;
import dev.sluice.engine.request.ClientSettings;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** The {@code sluice.*} settings, checked. */
public record Settings(
        ClientSettings clients,
        Users users,
        StoreSettings storage,
        LimitHeaders.Style headers,
        int maxReplayBytes,
        ConnectionSettings connections,
        QueueSettings queue,
        @Nullable Decide decide,
        Duration drainDelay,
        @Nullable String adminToken,
        @Nullable String accessLog) {
    private static final String NO_PROXIES = "is believed only from sluice.trusted-proxies, which is empty";
    private static final String ANY = "any";

    /** Without an issuer or audiences, any will do. */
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
    public record Decide(int refusalStatus) {}

    public static Settings read(RawConfig config, ConfigProblems problems) {
        Args args = new Args(config.merged("sluice"), problems.about("sluice"));
        ClientSettings clients = clients(args);
        Settings settings = new Settings(
                clients,
                users(args, clients),
                StoreSettings.read(args),
                args.get("headers", ValueParsers.choice(LimitHeaders.Style.class))
                        .orElse(LimitHeaders.Style.ALL),
                args.get("max-replay-size", Settings::replayBytes).orElse(1 << 20),
                ConnectionSettings.read(args),
                QueueSettings.read(args, config),
                decide(args, clients),
                args.get("drain-delay", ValueParsers::duration).orElse(Duration.ofSeconds(5)),
                args.get("admin.token", ValueParsers::notBlank).orElse(null),
                args.get("access-log", ValueParsers::notBlank)
                        .filter(target -> !target.equals("false"))
                        .orElse(null));
        args.reportUnknown("setting");
        return settings;
    }

    private static ClientSettings clients(Args args) {
        AddressRanges<Boolean> proxies = new AddressRanges<>();
        args.each("trusted-proxies", AddressRanges::parse).forEach(range -> proxies.put(range, true));
        if (proxies.isEmpty()) {
            args.forbid("client-ip-header", NO_PROXIES);
            if (!args.each("trusted-headers", ValueParsers::headerName).isEmpty()) {
                args.forbid("trusted-headers", NO_PROXIES);
            }
        }
        return new ClientSettings(
                proxies,
                args.get("client-ip-header", ValueParsers::headerName).orElse("X-Forwarded-For"),
                args.each("trusted-headers", ValueParsers::headerName),
                args.get("ipv6-prefix", ValueParsers.integer(1, 128)).orElse(64));
    }

    private static Users users(Args args, ClientSettings clients) {
        List<String> audiences = args.each("user.jwt.audience", ValueParsers::notBlank);
        boolean anyAudience = audiences.stream().anyMatch(ANY::equalsIgnoreCase);
        if (anyAudience && audiences.size() > 1) {
            args.forbid("user.jwt.audience", "cannot list 'any' beside other audiences");
        }
        Users users = new Users(
                args.get("user.header", ValueParsers::headerName).orElse(null),
                args.get("user.jwt.jwk-set-uri", Settings::webAddress).orElse(null),
                args.get("user.jwt.secret", Settings::signingSecret).orElse(null),
                args.get("user.jwt.issuer", ValueParsers::notBlank)
                        .filter(issuer -> !issuer.equalsIgnoreCase(ANY))
                        .orElse(null),
                anyAudience ? List.of() : audiences);
        if (clients.trustedProxies().isEmpty()) {
            args.forbid("user.header", NO_PROXIES);
        }
        if (args.has("user.jwt.jwk-set-uri")) {
            args.forbid("user.jwt.secret", "cannot be combined with user.jwt.jwk-set-uri");
            requireWithKeySet(args, "user.jwt.issuer", "issuers");
            requireWithKeySet(args, "user.jwt.audience", "services");
        } else if (!args.has("user.jwt.secret")) {
            args.forbid("user.jwt.issuer", "needs user.jwt.jwk-set-uri or user.jwt.secret");
            args.forbid("user.jwt.audience", "needs user.jwt.jwk-set-uri or user.jwt.secret");
        }
        return users;
    }

    private static void requireWithKeySet(Args args, String name, String others) {
        if (args.find(name).filter(node -> !node.isBlank()).isEmpty()) {
            args.forbid(
                    "user.jwt.jwk-set-uri",
                    "needs " + name + ", since the same keys may sign the tokens of other " + others
                            + "; write 'any' to believe those too");
        }
    }

    private static @Nullable Decide decide(Args args, ClientSettings clients) {
        int status = args.get("decide.refusal-status", ValueParsers.integer(400, 599))
                .orElse(HttpStatus.TOO_MANY_REQUESTS.value());
        if (!args.flag("decide.enabled", false)) {
            return null;
        }
        if (clients.trustedProxies().isEmpty()) {
            args.forbid("decide.enabled", "needs the address of the proxy that asks in sluice.trusted-proxies");
        }
        return new Decide(status);
    }

    private static int replayBytes(String text) {
        long bytes = ValueParsers.bytes(text);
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
