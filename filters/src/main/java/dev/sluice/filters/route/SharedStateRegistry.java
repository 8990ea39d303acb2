package dev.sluice.filters.route;

import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.RawConfig;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One build of the routes: its configuration, and the named things that its routes share or inherit. */
public final class SharedStateRegistry {
    private record Name(Class<?> kind, String name) {}

    /** The routes that use it, each id under the key of its source. */
    private record Shared(Object definition, Object value, Map<String, String> routeIds) {}

    private static final String CONFIGURATION = "";

    private final RawConfig config;
    private final Map<String, ConfigNode> sections = new HashMap<>();
    private final Map<Name, Shared> shared = new HashMap<>();
    private final Map<Name, Shared> inherited = new HashMap<>();
    private String source = CONFIGURATION;

    SharedStateRegistry(RawConfig config, @Nullable SharedStateRegistry previous) {
        this.config = config;
        if (previous != null) {
            inherited.putAll(previous.shared);
        }
    }

    /** The {@linkplain RawConfig#merged merged} settings under a key outside the routes. */
    public ConfigNode section(String key) {
        return sections.computeIfAbsent(key, config::merged);
    }

    /**
     * The one thing of this kind and name. Routes must agree on its definition, and while that stays the same the
     * thing lives on through reloads.
     */
    public <T> T share(Class<T> kind, String name, Object definition, FilterSpec user, Supplier<T> create) {
        Shared entry = shared.computeIfAbsent(new Name(kind, name), key -> {
            Shared earlier = inherited.get(key);
            Object value = earlier != null && earlier.definition().equals(definition) ? earlier.value() : create.get();
            return new Shared(definition, value, new LinkedHashMap<>());
        });
        entry.routeIds().putIfAbsent(source, user.route().id());
        if (!entry.definition().equals(definition)) {
            user.args()
                    .problem("'" + name + "' is shared with route '"
                            + entry.routeIds().values().iterator().next() + "', which defines it differently");
        }
        return kind.cast(entry.value());
    }

    /** What is shared from now on is held under this key, until it is released. */
    void holdFor(String sourceKey) {
        source = sourceKey;
    }

    /** Frees the names that only these sources hold. A route that defines one as before still inherits its thing. */
    void release(Set<String> sourceKeys) {
        shared.entrySet().removeIf(entry -> {
            Map<String, String> users = entry.getValue().routeIds();
            users.keySet().removeAll(sourceKeys);
            if (users.isEmpty()) {
                inherited.putIfAbsent(entry.getKey(), entry.getValue());
            }
            return users.isEmpty();
        });
    }

    /** Call it once all routes are built, so that those which come and go leave nothing behind. */
    void dropUnclaimed() {
        inherited.clear();
    }
}
