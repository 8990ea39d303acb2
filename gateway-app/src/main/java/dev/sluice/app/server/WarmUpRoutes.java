package dev.sluice.app.server;

import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.core.env.AbstractEnvironment;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.util.StringUtils;

/** The routes that a rehearsal runs: as much of the request path as this node may use. */
enum WarmUpRoutes {
    /** Limits alone. */
    DECIDING,
    /** Behind an outbound proxy nothing is forwarded, since the proxy's loopback is not this node's. */
    ANSWERING,
    FORWARDING;

    static final String USUAL = "/usual";
    static final String FAILING = "/failing";

    static WarmUpRoutes of(Settings settings, HttpClientProperties upstreams) {
        if (settings.decide() != null) {
            return DECIDING;
        }
        return StringUtils.hasText(upstreams.getProxy().getHost()) ? ANSWERING : FORWARDING;
    }

    /**
     * @param stage the rehearsal's own address, where the last route stands in for an upstream
     * @param silent an address that takes connections and never answers
     */
    RawConfig config(String stage, String silent, int admitted) {
        Map<String, Object> usual = route("http://" + stage, USUAL);
        usual.put("filters[0]", "RateLimit=" + admitted + "/2s");
        if (this != DECIDING) {
            usual.put("filters[1]", "CircuitBreaker");
            usual.put("filters[2]", this == FORWARDING ? "SetPath=/back" : "Respond=200");
        }
        List<Map<String, Object>> routes = new ArrayList<>(List.of(usual));
        if (this == FORWARDING) {
            Map<String, Object> failing = route("http://" + silent, FAILING);
            failing.put("filters[0].name", "CircuitBreaker");
            failing.put("filters[0].args.timeout", "2ms");
            failing.put("filters[0].args.sliding-window-size", "2");
            failing.put("filters[0].args.fallback.status", "200");
            routes.add(failing);
        }
        Map<String, Object> rest = route("no://op", "/**");
        rest.put("filters[0]", "SetStatus=200");
        routes.add(rest);
        return config(routes);
    }

    /** Its id is its own, so that it shares no counter with another node's. */
    private static Map<String, Object> route(String uri, String path) {
        return new HashMap<>(
                Map.of("id", "rehearsal-" + UUID.randomUUID(), "uri", uri, "predicates[0]", "Path=" + path));
    }

    private static RawConfig config(List<Map<String, Object>> routes) {
        Map<String, Object> properties = new HashMap<>();
        for (int i = 0; i < routes.size(); i++) {
            String prefix = GatewayKeys.ROUTES + "[" + i + "].";
            routes.get(i).forEach((key, value) -> properties.put(prefix + key, value));
        }
        ConfigurableEnvironment environment = new AbstractEnvironment() {};
        environment.getPropertySources().addFirst(new MapPropertySource("rehearsal", properties));
        return new RawConfig(environment);
    }
}
