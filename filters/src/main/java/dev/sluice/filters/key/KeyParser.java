package dev.sluice.filters.key;

import dev.sluice.engine.key.ClaimPart;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.key.RequestParts;
import dev.sluice.engine.key.TrustedHeaderPart;
import dev.sluice.engine.token.TokenVerifier;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.config.ValueParsers;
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

/** Turns the text of a {@code key} or {@code plan} argument into parts. Throws if one could never have a value. */
public final class KeyParser {
    private static final List<String> PLAIN = List.of("ip", "user", "route", "host", "method", "path");
    private static final List<String> NAMED = List.of("header", "query", "cookie", "path-var", "claim", "bean");
    private static final String SECURITY_FILTER = "org.springframework.security.web.server.WebFilterChainProxy";

    private final Settings settings;
    private final ListableBeanFactory beans;
    private final @Nullable TokenVerifier tokens;

    public KeyParser(Settings settings, ListableBeanFactory beans, @Nullable TokenVerifier verifier) {
        this.settings = settings;
        this.beans = beans;

        this.tokens = verifier;
    }

    /** The {@code route} part reads as {@code routeValue}. */
    public KeyExpression parse(String text, String routeValue) {
        List<String> names =
                Arrays.stream(text.split("\\+", -1)).map(KeyParser::spelling).toList();
        return new KeyExpression(
                names, names.stream().map(name -> part(name, routeValue)).toList(), routeValue);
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
            case "user" -> user();

            case "claim" -> claim(halves[1]);
            case "bean" -> bean(halves[1]);
            default -> RequestParts.named(name, routeValue);
        };
    }

    private KeyPart user() {
        List<KeyPart> sources = new ArrayList<>();
        if (tokens != null) {
            sources.add(claim("sub"));
        }
        if (settings.users().header() != null) {
            sources.add(new TrustedHeaderPart(settings.users().header()));
        }
        if (ClassUtils.isPresent(SECURITY_FILTER, null)) {
            sources.add(new ResolverPart("principal", new PrincipalNameKeyResolver()));
        }
        if (sources.isEmpty()) {
            throw new IllegalArgumentException(
                    "nothing can tell who the user is; set sluice.user.jwt.jwk-set-uri, sluice.user.jwt.secret or sluice.user.header");
        }
        return sources.stream().reduce(KeyPart::or).orElseThrow();
    }

    private KeyPart claim(String name) {
        if (tokens == null) {
            throw new IllegalArgumentException(
                    "a claim needs a verified token; set sluice.user.jwt.jwk-set-uri or sluice.user.jwt.secret");
        }
        return new ClaimPart(tokens, name);
    }

    private KeyPart bean(String name) {
        if (!beans.containsBean(name) || !beans.isTypeMatch(name, KeyResolver.class)) {
            throw new IllegalArgumentException("there is no KeyResolver bean named '" + name
                    + "'; a key such as ip, user or header:X-Api-Key needs none");
        }
        return new ResolverPart(name, beans.getBean(name, KeyResolver.class));
    }
}
