package dev.sluice.filters.route;

import dev.sluice.core.store.CounterId;
import dev.sluice.filters.config.ConfigNode;
import java.util.ArrayList;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;

/** A route's filter, with its name, its order and a digest of its entry in the configuration. */
public final class ConfiguredFilter extends OrderedGatewayFilter {
    private final String name;
    private final String definition;

    ConfiguredFilter(GatewayFilter filter, int order, String name, String definition) {
        super(filter, order);
        this.name = name;
        this.definition = definition;
    }

    /** As in {@code StripPrefix}. Joined limits have the first one's. */
    public String name() {
        return name;
    }

    /** The name and a digest. It is the same on every node, and through reloads, while the entry is written the same. */
    public String definition() {
        return name + ":" + definition;
    }

    static String definitionOf(ConfigNode entry) {
        List<String> parts = new ArrayList<>();
        entry.forEachValue((path, leaf) -> parts.add(path + "=" + leaf.value()));
        return CounterId.of(parts.stream().sorted().toArray(String[]::new)).toHex();
    }
}
