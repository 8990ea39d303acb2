package dev.sluice.filters.config;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The stock gateway's keys, and the check for those that would silently undo a limit. */
public final class GatewayKeys {
    public static final String PREFIX = "spring.cloud.gateway.server.webflux.";
    public static final String ROUTES = PREFIX + "routes";
    public static final String DEFAULT_FILTERS = PREFIX + "default-filters";

    private static final Pattern ROUTE_LIST =
            Pattern.compile("(?i)(.*?)\\[\\d+](?:\\.predicates\\[.*|\\.filters\\[.*)");
    private static final Pattern FILTER_LIST = Pattern.compile("(?i)(spring\\..*?filters?)\\[\\d+].*");

    private GatewayKeys() {}

    public static void check(RawConfig config, ConfigProblems problems) {
        for (String key : List.of(
                "server.forward-headers-strategy",
                "server.request.header.forwarded.strategy",
                PREFIX + "trusted-proxies")) {
            config.first(key)
                    .filter(node -> !"none".equalsIgnoreCase(String.valueOf(node.value())))
                    .ifPresent(
                            node -> problems.add(
                                    node.place(),
                                    "'" + key
                                            + "' would let clients choose their own address; list your proxies in sluice.trusted-proxies instead"));
        }
        Set<String> reported = new HashSet<>();
        config.first("spring.cloud.gateway.routes").ifPresent(node -> {
            reported.add(node.name());
            problems.add(node.place(), "'" + node.name() + "' is a retired key that is not read; move it to " + ROUTES);
        });
        config.forEachKey(GatewayKeys::isMisplaced, (key, place) -> {
            Matcher routes = ROUTE_LIST.matcher(key);
            String list = key.substring(0, key.indexOf('['));
            if (reported.add(list)) {
                problems.add(
                        place,
                        "'" + list + "' is not read; move it to " + (routes.matches() ? ROUTES : DEFAULT_FILTERS));
            }
        });
    }

    /** A list that looks like routes or default filters, anywhere but in its place. */
    private static boolean isMisplaced(String key) {
        String plain = ConfigNode.canonical(key);
        return !plain.startsWith(ConfigNode.canonical(ROUTES) + "[")
                && !plain.startsWith(ConfigNode.canonical(DEFAULT_FILTERS) + "[")
                && !plain.startsWith(ConfigNode.canonical(PREFIX + "discovery"))
                && (ROUTE_LIST.matcher(key).matches()
                        || FILTER_LIST.matcher(key).matches());
    }
}
