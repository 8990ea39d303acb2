package dev.sluice.filters.route;

import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.RawConfig;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One build of the routes: its configuration, and the named things that its routes share or inherit. */
public final class SharedStateRegistry {
    private record Name(Class<?> kind, String name) {}

    private record Shared(Object definition, String routeId, Object value) {}

    private final RawConfig config;
    private final Map<String, ConfigNode> sections = new HashMap<>();
    private final Map<Name, Shared> shared = new HashMap<>();
    private final Map<Name, Shared> inherited;

    SharedStateRegistry(RawConfig config, @Nullable SharedStateRegistry previous) {
        this.config = config;
        this.inherited = previous == null ? Map.of() : Map.copyOf(previous.shared);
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
            return new Shared(definition, user.route().id(), value);
        });
        if (!entry.definition().equals(definition)) {
            user.args()
                    .problem("'" + name + "' is shared with route '" + entry.routeId()
                            + "', which defines it differently");
        }
        return kind.cast(entry.value());
    }
}
