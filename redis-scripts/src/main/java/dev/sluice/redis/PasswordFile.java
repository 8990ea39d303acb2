package dev.sluice.redis;

import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisCredentialsProvider.ImmediateRedisCredentialsProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

/**
 * A password or token in a file that may change. A store reads it again every second. Open connections then
 * authenticate anew, which a token that expires needs, and later ones use the new password.
 */
public final class PasswordFile implements ImmediateRedisCredentialsProvider {
    private static final Logger LOG = LoggerFactory.getLogger(PasswordFile.class);

    private final @Nullable String username;
    private final Path file;
    private final Sinks.Many<RedisCredentials> changes =
            Sinks.many().multicast().directBestEffort();
    private volatile String password;
    private boolean unreadable;

    /** Throws {@link IllegalArgumentException} if the file gives no password now. */
    public PasswordFile(@Nullable String username, Path file) {
        this.username = username;
        this.file = file;
        this.password = read(file);
    }

    @Override
    public RedisCredentials resolveCredentialsNow() {
        return RedisCredentials.just(username, password);
    }

    @Override
    public boolean supportsStreaming() {
        return true;
    }

    @Override
    public Flux<RedisCredentials> credentials() {
        return changes.asFlux();
    }

    /** Blocks. A file that is missing or empty may be half-way through a change, so the last password stands. */
    synchronized void reload() {
        try {
            String latest = read(file);
            unreadable = false;
            if (!latest.equals(password)) {
                password = latest;
                LOG.info("The Redis password in {} has changed", file);
                changes.tryEmitNext(resolveCredentialsNow());
            }
        } catch (IllegalArgumentException e) {
            if (!unreadable) {
                LOG.warn("{}; the last password stays in use", e.getMessage());
            }
            unreadable = true;
        }
    }

    private static String read(Path file) {
        try {
            String text = Files.readString(file).replaceFirst("\\r?\\n\\z", "");
            if (text.isEmpty()) {
                throw new IllegalArgumentException("the password file " + file + " is empty");
            }
            return text;
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "the password file " + file + " cannot be read ("
                            + e.getClass().getSimpleName() + ")",
                    e);
        }
    }
}
