package dev.sluice.filters.route;

import dev.sluice.engine.key.KeyExpression;
import dev.sluice.filters.Pipeline;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.filter.GatewayFilter;

/** A route while its filters are being built: what they may know of it, and of each other. */
public final class RouteDraft {
    private final String id;
    private final Map<String, Object> metadata;
    private final Set<String> pathVariables;
    private final SharedStateRegistry sharedState;
    private final Set<String> limitNames = new HashSet<>();
    private final List<KeyExpression> callerKeys = new ArrayList<>();
    private final Map<Pipeline, GatewayFilter> helpers = new EnumMap<>(Pipeline.class);

    RouteDraft(String id, Map<String, Object> metadata, Set<String> pathVariables, SharedStateRegistry sharedState) {
        this.id = id;
        this.metadata = metadata;
        this.pathVariables = pathVariables;
        this.sharedState = sharedState;
    }

    public String id() {
        return id;
    }

    public Map<String, Object> metadata() {
        return metadata;
    }

    /** The variables that the route's Path and Host patterns capture. */
    public Set<String> pathVariables() {
        return pathVariables;
    }

    public SharedStateRegistry sharedState() {
        return sharedState;
    }

    /** Returns false if the route already has a limit of this name. */
    public boolean addLimit(String name, KeyExpression key) {
        callerKeys.add(key);
        return limitNames.add(name);
    }

    /** The keys of all the route's limits; complete once the route is built. */
    public List<KeyExpression> callerKeys() {
        return callerKeys;
    }

    /** The route's filter at a step that other filters depend on. It is added if the route has none yet. */
    public <T extends GatewayFilter> T helper(Pipeline step, Class<T> type, Supplier<T> create) {
        return type.cast(helpers.computeIfAbsent(step, absent -> create.get()));
    }

    List<GatewayFilter> helpers() {
        return helpers.entrySet().stream()
                .map(each -> each.getKey().route(each.getValue()))
                .toList();
    }
}
