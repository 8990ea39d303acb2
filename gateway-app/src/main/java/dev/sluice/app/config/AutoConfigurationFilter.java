package dev.sluice.app.config;

import dev.sluice.filters.config.RawConfig;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;

/** Leaves out the auto-configuration that a gateway never needs, and that of features which the file does not ask for. */
public final class AutoConfigurationFilter implements AutoConfigurationImportFilter, EnvironmentAware {
    public static final String OTLP_ENDPOINT = "management.opentelemetry.tracing.export.otlp.endpoint";

    private static final Pattern NEVER = Pattern.compile(
            ".*(Aop|Task(Execution|Scheduling|ExecutorMetrics)|ScheduledTasks|Transaction|Persistence|Repositor|\\.cache\\."
                    + "|RedisReactive|redis.*Health|LettuceObservation|Multipart|BlockingLoadBalancer|Rebinder|Refresh|\\.service\\.|LogbackMetrics|HttpClientMetrics|ClientObservation"
                    + "|Logging|OtlpMetrics).*");
    private static final Pattern TRACING = Pattern.compile("(?i).*(observation|tracing|opentelemetry).*");
    private static final Pattern EUREKA =
            Pattern.compile(".*(netflix|restclient|imperative|http\\.converter|ServiceRegistr).*");
    private static final Pattern HEALTH_CHECKS =
            Pattern.compile(".*(webclient|http\\.client\\.autoconfigure\\.reactive).*");
    private static final Pattern REDIS = Pattern.compile(".*Redis.*");

    private final List<Pattern> leftOut = new ArrayList<>(List.of(NEVER));

    @Override
    public void setEnvironment(Environment environment) {
        RawConfig config = new RawConfig((ConfigurableEnvironment) environment);
        Map.of(
                        TRACING, environment.containsProperty(OTLP_ENDPOINT),
                        EUREKA, config.first("eureka.client.service-url").isPresent(),
                        HEALTH_CHECKS,
                                config.first("spring.cloud.loadbalancer.configurations")
                                                .isPresent()
                                        || config.first("spring.cloud.loadbalancer.clients")
                                                .isPresent(),
                        REDIS, config.first("spring.data.redis").isPresent())
                .forEach((feature, wanted) -> {
                    if (!wanted) {
                        leftOut.add(feature);
                    }
                });
    }

    @Override
    public boolean[] match(@Nullable String[] candidates, AutoConfigurationMetadata metadata) {
        boolean[] kept = new boolean[candidates.length];
        for (int i = 0; i < kept.length; i++) {
            String candidate = String.valueOf(candidates[i]);
            kept[i] = leftOut.stream()
                    .noneMatch(pattern -> pattern.matcher(candidate).matches());
        }
        return kept;
    }
}
