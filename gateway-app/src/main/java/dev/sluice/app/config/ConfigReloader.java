package dev.sluice.app.config;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.core.store.DaemonThreads;
import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.route.ConfiguredRoutes;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.env.OriginTrackedMapPropertySource;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.io.FileSystemResource;
import org.springframework.util.DigestUtils;

/** Applies a changed file's routes, all or none. It compares contents, which also catches a swapped ConfigMap link. */
public final class ConfigReloader implements ApplicationListener<ApplicationReadyEvent>, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ConfigReloader.class);
    private static final long POLL_MILLIS = 250;
    private static final Pattern READ_AT_START =
            Pattern.compile("(spring|server|sluice|management|logging|eureka)\\..*");
    private static final Pattern READ_AT_RELOAD =
            Pattern.compile(".*webflux(routes|defaultfilters|redisratelimiter|filterrequestratelimiter).*");

    private final ConfigFile file;
    private final ConfiguredRoutes routes;
    private final ApplicationEventPublisher events;
    private final ScheduledExecutorService poller =
            Executors.newSingleThreadScheduledExecutor(DaemonThreads.named("sluice-reload"));
    private final Map<String, String> settingsAtStart;
    private final Counter reloads;
    private Set<Path> watched;
    private Map<Path, String> handled;
    private Map<Path, String> lastSeen;
    private volatile boolean rejected;

    ConfigReloader(
            ConfigFile file, ConfiguredRoutes routes, ConfigurableApplicationContext context, MeterRegistry meters) {
        this.file = file;
        this.routes = routes;
        this.events = context;
        this.settingsAtStart = settings(context.getEnvironment());
        this.watched = files(file, context.getEnvironment());
        // The first poll looks again, in case the file was saved while the gateway was starting.
        this.handled = file.wasSavedSinceStart() ? Map.of() : fingerprints(watched);
        this.lastSeen = handled;
        this.reloads = meters.counter("sluice.config.reloads");
        Gauge.builder("sluice.config.rejected", () -> rejected ? 1 : 0)
                .description("1 while the saved file is not the one in use")
                .register(meters);
    }

    @Override
    public void onApplicationEvent(ApplicationReadyEvent ready) {
        poller.scheduleWithFixedDelay(this::poll, POLL_MILLIS, POLL_MILLIS, MILLISECONDS);
    }

    @Override
    public void close() {
        poller.shutdownNow();
    }

    private void poll() {
        Map<Path, String> seen = fingerprints(watched);
        // Only once it has stood still, because half a file can be valid YAML with a limit missing.
        if (seen.equals(lastSeen) && !seen.equals(handled)) {
            handled = seen;
            try {
                reload();
                rejected = false;
            } catch (RuntimeException e) {
                rejected = true;
                LOG.error(
                        "The changed configuration is not used, and the old routes stay:\n{}",
                        file.explain(e).getMessage());
            }
        }
        lastSeen = seen;
    }

    private void reload() {
        ConfigurableEnvironment environment = file.read();
        RawConfig config = new RawConfig(environment);
        if (config.first(GatewayKeys.ROUTES).isEmpty() && !routes.configured().isEmpty()) {
            throw new ConfigException(List.of(file.path().getFileName() + ": it has no " + GatewayKeys.ROUTES
                    + "; to remove every route, set that to []"));
        }
        routes.reload(config);
        events.publishEvent(new RefreshRoutesEvent(this));
        watched = files(file, environment);
        reloads.increment();
        LOG.info("Reloaded {} route(s)", routes.configured().size());

        Map<String, String> settings = settings(environment);
        List<String> changed = Stream.concat(settings.keySet().stream(), settingsAtStart.keySet().stream())
                .filter(name -> !Objects.equals(settings.get(name), settingsAtStart.get(name)))
                .distinct()
                .toList();
        if (!changed.isEmpty()) {
            LOG.warn("These changes need a restart: {}", String.join(", ", changed));
        }
    }

    private static Stream<OriginTrackedMapPropertySource> fileSources(ConfigurableEnvironment environment) {
        return environment.getPropertySources().stream()
                .filter(OriginTrackedMapPropertySource.class::isInstance)
                .map(OriginTrackedMapPropertySource.class::cast);
    }

    private static Map<String, String> settings(ConfigurableEnvironment environment) {
        Map<String, String> settings = new TreeMap<>();
        fileSources(environment)
                .forEach(source -> Arrays.stream(source.getPropertyNames())
                        .filter(name -> READ_AT_START.matcher(name).matches()
                                && !READ_AT_RELOAD
                                        .matcher(ConfigNode.canonical(name))
                                        .matches())
                        .forEach(name -> settings.putIfAbsent(
                                name, environment.resolvePlaceholders(String.valueOf(source.getProperty(name))))));
        return settings;
    }

    /** The file itself, and those that it imports or that its profiles add. */
    private static Set<Path> files(ConfigFile file, ConfigurableEnvironment environment) {
        Set<Path> files = new HashSet<>(Set.of(file.path().toAbsolutePath()));
        fileSources(environment)
                .forEach(source -> Arrays.stream(source.getPropertyNames())
                        .limit(1)
                        .forEach(name -> {
                            if (source.getOrigin(name) instanceof TextResourceOrigin origin
                                    && origin.getResource() instanceof FileSystemResource resource) {
                                files.add(Path.of(resource.getPath()).toAbsolutePath());
                            }
                        }));
        return files;
    }

    private static Map<Path, String> fingerprints(Set<Path> files) {
        return files.stream().collect(Collectors.toMap(path -> path, path -> {
            try {
                return DigestUtils.md5DigestAsHex(Files.readAllBytes(path));
            } catch (IOException e) {
                return e.toString();
            }
        }));
    }
}
