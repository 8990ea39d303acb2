package dev.sluice.app.config;

import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.SecretMasker;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.context.config.ConfigDataEnvironmentPostProcessor;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.SimpleCommandLinePropertySource;
import org.springframework.core.env.StandardEnvironment;

/** The user's file, and the properties given beside it. */
public record ConfigFile(Path path, List<String> overrides) {
    /** Throws {@link ConfigException} if the file cannot be read. */
    public String[] arguments() {
        if (!Files.isRegularFile(path) || !Files.isReadable(path)) {
            throw new ConfigException(
                    List.of(path + ": " + (Files.exists(path) ? "not a readable file" : "no such file")));
        }
        String formatHint = path.toString().matches(".*\\.(ya?ml|properties)") ? "" : "[.yml]";
        List<String> arguments = new ArrayList<>(overrides);
        arguments.add("--spring.config.location[0]=classpath:sluice-defaults.yml");
        arguments.add("--spring.config.location[1]=file:" + path.toAbsolutePath() + formatHint);
        return arguments.toArray(String[]::new);
    }

    /** Why this file cannot be used, in words that hold none of its secrets. */
    public ConfigException explain(RuntimeException failure) {
        String cause = StartFailures.describe(failure);
        try {
            return new ConfigException(List.of(new SecretMasker(read()).hideIn(cause)));
        } catch (RuntimeException unreadable) {
            // Then no placeholder in it was resolved, and only a URL can hold a secret.
            return new ConfigException(List.of(cause.replaceAll("://\\S+@", "://***@")));
        }
    }

    boolean wasSavedSinceStart() {
        return path.toFile().lastModified()
                >= ManagementFactory.getRuntimeMXBean().getStartTime();
    }

    /** Reads the file anew, with its imports and profiles, as a start would. */
    ConfigurableEnvironment read() {
        ConfigurableEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new SimpleCommandLinePropertySource(arguments()));
        ConfigDataEnvironmentPostProcessor.applyTo(environment);
        return environment;
    }
}
