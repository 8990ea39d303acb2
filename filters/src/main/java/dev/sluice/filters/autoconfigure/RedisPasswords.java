package dev.sluice.filters.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.sluice.redis.PasswordFile;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.StaticCredentialsProvider;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.env.ConfigTreePropertySource;
import org.springframework.boot.origin.Origin;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.util.StringUtils;

/** Finds the credentials for Redis. Spring reads a {@code configtree:} file once, so a password from one is followed. */
final class RedisPasswords {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([^:}]+)(:[^}]*)?}");

    private final ConfigurableEnvironment environment;

    RedisPasswords(ConfigurableEnvironment environment) {
        this.environment = environment;
    }

    /** The key is the setting that may have given the password; a URL may have instead. */
    RedisCredentialsProvider credentials(String key, @Nullable String username, @Nullable String password) {
        if (!StringUtils.hasLength(password)) {
            return new StaticCredentialsProvider(RedisCredentials.just(null, (char[]) null));
        }
        Object value = rawValue(key);
        Matcher placeholder = PLACEHOLDER.matcher(String.valueOf(value));
        Object source = placeholder.matches() ? rawValue(placeholder.group(1)) : value;
        return source instanceof ConfigTreePropertySource.Value file && password.contentEquals(file)
                ? credentials(username, pathOf(file))
                : new StaticCredentialsProvider(named(username), password.toCharArray());
    }

    static RedisCredentialsProvider credentials(@Nullable String username, Path passwordFile) {
        return new PasswordFile(named(username), passwordFile);
    }

    private static @Nullable String named(@Nullable String username) {
        return StringUtils.hasLength(username) ? username : null;
    }

    private @Nullable Object rawValue(String key) {
        return environment.getPropertySources().stream()
                .map(source -> source.getProperty(key))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private static Path pathOf(ConfigTreePropertySource.Value file) {
        TextResourceOrigin origin = (TextResourceOrigin) requireNonNull(Origin.from(file));
        try {
            return requireNonNull(origin.getResource()).getFile().toPath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
