package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.codec.Base16;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** A script as Redis takes it. Making one reads files, so it must not be left to an event loop. */
record LuaScript(String source, String digest, ScriptOutputType output) {
    /** An algorithm's number in the deciding script is its position here, from 1. */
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

    /** The algorithms' files, each wrapped as a module, and then {@code decide.lua}. */
    static LuaScript decide() {
        return of(
                Algorithm.ALL.stream()
                                .map(algorithm -> "function(...)\n"
                                        + file(algorithm.name().toLowerCase(Locale.ROOT)) + "end")
                                .collect(Collectors.joining(",\n", "local algorithms = {\n", "}\n"))
                        + file("decide"),
                ScriptOutputType.VALUE);
    }

    static LuaScript services() {
        return of(file("services"), ScriptOutputType.VALUE);
    }

    static LuaScript queue() {
        return of(file("queue"), ScriptOutputType.MULTI);
    }

    private static LuaScript of(String source, ScriptOutputType output) {
        return new LuaScript(source, Base16.digest(source.getBytes(UTF_8)), output);
    }

    private static String file(String name) {
        try (InputStream lua = requireNonNull(LuaScript.class.getResourceAsStream(name + ".lua"))) {
            return new String(lua.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
