package dev.sluice.app.routing;

import org.springframework.cloud.gateway.filter.GlobalFilter;

/** What chains of filters need to know to call the next filter at once, without a deferring operator between. */
public final class Links {
    private Links() {}

    /**
     * Whether a global or web filter is known to subscribe to the rest of its chain exactly once, as soon as it has
     * asked for it. Anyone else's may wait or retry.
     */
    public static boolean subscribesAtOnce(Class<?> filter) {
        return filter.getName().startsWith("dev.sluice.")
                || filter.getPackageName().equals(GlobalFilter.class.getPackageName());
    }
}
