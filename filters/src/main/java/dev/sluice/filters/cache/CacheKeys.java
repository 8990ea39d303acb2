package dev.sluice.filters.cache;

import dev.sluice.engine.request.HarmlessHeaders;
import dev.sluice.engine.request.RequestView;
import dev.sluice.filters.request.ExchangeView;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What two requests must have in common to get the same cached response. */
final class CacheKeys {
    /** Upstreams often answer by these and forget to say so in {@code Vary}. */
    private static final List<String> ALWAYS_VARY = List.of("host", "origin", "accept-encoding");

    /** The upstream gets the client's address in these, though the request here may not have them. */
    private static final Set<String> ADDRESS_HEADERS = Set.of("x-forwarded-for", "forwarded", "x-real-ip");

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
        for (String name : names) {
            longer.add(name + ":" + String.join("\n", request.headers(name)));
            if (ADDRESS_HEADERS.contains(name)) {
                longer.add(request.client().address().getHostAddress());
            }
        }
        return longer;
    }
}
