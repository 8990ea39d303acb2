package dev.sluice.filters.migration;

import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.migration.RequestRateLimiterGatewayFilterFactory.Common;
import dev.sluice.filters.route.FilterSpec;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.cloud.gateway.event.FilterArgsEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.RequestRateLimiterGatewayFilterFactory;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.PrincipalNameKeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.RateLimiter;
import org.springframework.context.ApplicationContext;
import org.springframework.http.HttpStatus;

/** Follows a stock route's references to beans, written {@code #{@name}}. */
final class LimiterBeans {
    private static final Pattern REFERENCE = Pattern.compile("#\\{\\s*@(\\w+)\\s*}");
    private static final String BEAN = "bean:";
    private static final String USER = "user";

    private final ApplicationContext context;

    LimiterBeans(ApplicationContext context) {
        this.context = context;
    }

    /** A reference as a key expression. Anything else already is one. */
    static String key(String text) {
        Matcher reference = REFERENCE.matcher(text.strip());
        return reference.matches() ? keyOfBean(reference.group(1)) : text;
    }

    /** The stock gateway's own resolver stands for the user. */
    private static String keyOfBean(String name) {
        return name.equals(PrincipalNameKeyResolver.BEAN_NAME) ? USER : BEAN + name;
    }

    /** As on the stock gateway: the only or primary KeyResolver bean, else the user. */
    String defaultKey() {
        KeyResolver unique = context.getBeanProvider(KeyResolver.class).getIfUnique();
        return context.getBeansOfType(KeyResolver.class).entrySet().stream()
                .filter(bean -> bean.getValue() == unique)
                .map(bean -> keyOfBean(bean.getKey()))
                .findFirst()
                .orElse(USER);
    }

    /** The stock filter around someone's own RateLimiter; empty for the Redis one, whose place Sluice takes. */
    Optional<GatewayFilter> stockFilter(String reference, FilterSpec spec, Common common) {
        String name = key(reference).replaceFirst("^" + BEAN, "");
        if (name.equals("redisRateLimiter")) {
            return Optional.empty();
        }
        if (!context.containsBean(name) || !(context.getBean(name) instanceof RateLimiter<?> limiter)) {
            throw new IllegalArgumentException(
                    "there is no RateLimiter bean named '" + name + "'; leave this out to use Sluice's own");
        }
        Map<String, Object> properties = new HashMap<>();
        spec.args()
                .node()
                .forEachValue((path, leaf) -> properties.put(String.join(".", path), ValueParsers.text(leaf)));
        context.publishEvent(new FilterArgsEvent(this, spec.route().id(), properties));
        KeyResolver resolver = common.key().equals(USER)
                ? new PrincipalNameKeyResolver()
                : context.getBean(common.key().replaceFirst("^" + BEAN, ""), KeyResolver.class);
        return Optional.of(new RequestRateLimiterGatewayFilterFactory(limiter, resolver)
                .apply(
                        spec.route().id(),
                        config -> config.setDenyEmptyKey(common.denyEmptyKey())
                                .setEmptyKeyStatus(
                                        String.valueOf(common.emptyKeyStatus().value()))
                                .setStatusCode(
                                        HttpStatus.valueOf(common.status().value()))
                                .setThrowOnLimit(common.throwOnLimit())));
    }
}
