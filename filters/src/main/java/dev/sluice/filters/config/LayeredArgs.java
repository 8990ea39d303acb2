package dev.sluice.filters.config;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Looks a setting up in several places, of which the first that has it wins. */
public final class LayeredArgs {
    private record Layer(Args args, String prefix) {}

    private final List<Layer> layers = new ArrayList<>();

    public LayeredArgs() {}

    public LayeredArgs(Args args, String prefix) {
        layers.add(new Layer(args, prefix));
    }

    public LayeredArgs or(Args args, String prefix) {
        layers.add(new Layer(args, prefix));
        return this;
    }

    public <T> Optional<T> get(String name, Function<String, T> parser) {
        for (Layer layer : layers) {
            if (layer.args().has(layer.prefix() + name)) {
                return layer.args().get(layer.prefix() + name, parser);
            }
        }
        return Optional.empty();
    }
}
