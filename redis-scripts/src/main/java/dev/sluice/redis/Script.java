package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** The one script that Sluice runs: the algorithms' files, each wrapped as a module, and then {@code decide.lua}. */
final class Script {
    /** An algorithm's number in the script is its position here, from 1. */
    enum Algorithm {
        SLIDING_WINDOW,
        FIXED_WINDOW,
        BUCKET,
        WARM_UP,
        SLOTS;

        private static final List<Algorithm> ALL = List.of(values());

        int number() {
            return ALL.indexOf(this) + 1;
        }
    }

    static final String SOURCE = Algorithm.ALL.stream()
                    .map(algorithm -> "function(...)\n" + file(algorithm.name().toLowerCase(Locale.ROOT)) + "end")
                    .collect(Collectors.joining(",\n", "local algorithms = {\n", "}\n"))
            + file("decide");

    private Script() {}

    private static String file(String name) {
        try (InputStream lua = requireNonNull(Script.class.getResourceAsStream(name + ".lua"))) {
            return new String(lua.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
