package dev.sluice.filters.key;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.token.TokenVerifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.PrincipalNameKeyResolver;
import org.springframework.util.ClassUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Turns the text of a {@code key} or {@code plan} argument into parts. Throws if one could never have a value. */
public final class KeyParser {
    private static final List<String> PLAIN = List.of("ip", "user", "route", "host", "method", "path");
    private static final List<String> NAMED = List.of("header", "query", "cookie", "path-var", "claim", "bean");
    private static final String SECURITY_FILTER = "org.springframework.security.web.server.WebFilterChainProxy";

    private final Settings settings;
    private final ListableBeanFactory beans;
    private final @Nullable TokenClaims tokens;
    private final KeyPart address;

    public KeyParser(Settings settings, ListableBeanFactory beans, @Nullable TokenVerifier verifier) {
        this.settings = settings;
        this.beans = beans;

        this.address = exchange -> RequestContext.of(exchange).client().key();
        this.tokens = verifier == null ? null : new TokenClaims(verifier, address);
    }

    /** The {@code route} part reads as {@code routeValue}. */
    public KeyExpression parse(String text, String routeValue) {
        List<String> names =
                Arrays.stream(text.split("\\+", -1)).map(KeyParser::spelling).toList();
        return new KeyExpression(
                names, names.stream().map(name -> part(name, routeValue)).toList(), address, routeValue);
    }

    /** A plan decides how much a caller gets, so it may come only from what the caller cannot invent. */
    public KeyPart parsePlan(String text) {
        String name = spelling(text);
        if (name.startsWith("header:")) {
            if (settings.clients().trustedProxies().isEmpty()) {
                throw new IllegalArgumentException(
                        "a plan header is believed only from sluice.trusted-proxies, which is empty");
            }
            return new TrustedHeaderPart(name.substring("header:".length()));
        }
        if (!name.startsWith("claim:") && !name.startsWith("bean:")) {
            throw new IllegalArgumentException(
                    "'" + text + "' cannot name a plan; use claim:NAME, header:NAME or bean:NAME");
        }
        return part(name, "");
    }

    private static String spelling(String text) {
        String[] halves = text.split(":", 2);
        String kind = ValueParsers.oneOf(
                halves[0], Stream.concat(PLAIN.stream(), NAMED.stream()).toList());
        String argument = halves.length == 2 ? halves[1].strip() : "";
        if (NAMED.contains(kind) == argument.isEmpty()) {
            throw new IllegalArgumentException(
                    argument.isEmpty()
                            ? "'" + kind + "' needs a name, as in " + kind + ":NAME"
                            : "'" + kind + "' takes no name");
        }
        if (kind.equals("header")) {
            return "header:" + ValueParsers.headerName(argument).toLowerCase(Locale.ROOT);
        }
        return argument.isEmpty() ? kind : kind + ":" + argument;
    }

    private KeyPart part(String name, String routeValue) {
        String[] halves = name.split(":", 2);
        return switch (halves[0]) {
            case "ip" -> address;
            case "user" -> user();
            case "route" -> exchange -> routeValue;
            case "host" -> RequestParts::host;
            case "method" -> exchange -> exchange.getRequest().getMethod().name();
            case "path" -> RequestParts::path;
            case "header" -> RequestParts.header(halves[1]);
            case "query" -> RequestParts.query(halves[1]);
            case "cookie" -> RequestParts.cookie(halves[1]);
            case "path-var" -> RequestParts.pathVariable(halves[1]);
            case "claim" -> claim(halves[1]);
            default -> bean(halves[1]);
        };
    }

    private KeyPart user() {
        List<KeyPart> sources = new ArrayList<>();
        if (tokens != null) {
            sources.add(tokens.claim("sub"));
        }
        if (settings.users().header() != null) {
            sources.add(new TrustedHeaderPart(settings.users().header()));
        }
        if (ClassUtils.isPresent(SECURITY_FILTER, null)) {
            sources.add(new ResolvedPart("principal", new PrincipalNameKeyResolver()));
        }
        if (sources.isEmpty()) {
            throw new IllegalArgumentException(
                    "nothing can tell who the user is; set sluice.user.jwt.jwk-set-uri, sluice.user.jwt.secret or sluice.user.header");
        }
        return sources.stream().reduce(EitherPart::new).orElseThrow();
    }

    private KeyPart claim(String name) {
        if (tokens == null) {
            throw new IllegalArgumentException(
                    "a claim needs a verified token; set sluice.user.jwt.jwk-set-uri or sluice.user.jwt.secret");
        }
        return tokens.claim(name);
    }

    private KeyPart bean(String name) {
        if (!beans.containsBean(name) || !beans.isTypeMatch(name, KeyResolver.class)) {
            throw new IllegalArgumentException("there is no KeyResolver bean named '" + name
                    + "'; a key such as ip, user or header:X-Api-Key needs none");
        }
        return new ResolvedPart(name, beans.getBean(name, KeyResolver.class));
    }

    private record EitherPart(KeyPart first, KeyPart second) implements KeyPart {
        @Override
        public @Nullable String read(ServerWebExchange exchange) {
            String value = first.read(exchange);
            return value != null ? value : second.read(exchange);
        }

        @Override
        public @Nullable Mono<Void> prepare(ServerWebExchange exchange) {
            Mono<Void> preparation = first.prepare(exchange);
            return preparation != null ? preparation : second.prepare(exchange);
        }
    }
}
