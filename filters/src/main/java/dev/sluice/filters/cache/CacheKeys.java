package dev.sluice.filters.cache;

import dev.sluice.engine.request.HarmlessHeaders;
import dev.sluice.engine.request.RequestView;
import dev.sluice.filters.request.ExchangeView;
import java.util.ArrayList;
import java.util.List;

/** What two requests must have in common to get the same cached response. */
final class CacheKeys {
    /** Upstreams often answer by these and forget to say so in {@code Vary}. */
    private static final List<String> ALWAYS_VARY = List.of("host", "origin", "accept-encoding");

    private CacheKeys() {}

    /** From the request as sent and as it is now, since an earlier filter may have removed a credential or added one. */
    static List<String> of(ExchangeView current) {
        List<String> key = new ArrayList<>(List.of(current.route().getId()));
        for (RequestView request : List.of(current.original(), current)) {
            key.add(request.uri().toString());
            key.addAll(HarmlessHeaders.signsOfCaller(request));
        }
        return varying(key, ALWAYS_VARY, current);
    }

    /** The names must be in lower case. */
    static List<String> varying(List<String> key, List<String> names, RequestView request) {
        List<String> longer = new ArrayList<>(key);
        names.forEach(name -> longer.add(HarmlessHeaders.valueToVaryBy(request, name)));
        return longer;
    }
}
