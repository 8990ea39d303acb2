package dev.sluice.engine.request;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What had to be looked up for a request before its keys could be read. Each is looked up once. */
public final class ResolvedValues {
    private final Map<String, String> byResolver = new HashMap<>(0);
    private @Nullable Map<String, Object> claims;

    /** Null until its token has been looked at; empty if it has none that is believed. */
    public @Nullable Map<String, Object> claims() {
        return claims;
    }

    public void setClaims(Map<String, Object> verified) {
        claims = verified;
    }

    /** By each key resolver's name. One that found nothing has the empty string. */
    public Map<String, String> byResolver() {
        return byResolver;
    }
}
