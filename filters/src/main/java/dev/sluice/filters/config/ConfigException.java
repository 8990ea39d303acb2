package dev.sluice.filters.config;

import java.util.List;

/** A configuration that cannot be used. The message has one line for each problem. */
public final class ConfigException extends RuntimeException {
    public ConfigException(List<String> problems) {
        super(String.join("\n", problems), null, false, false);
    }
}
