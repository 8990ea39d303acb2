package dev.sluice.engine.token;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKMatcher;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.KeyUse;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** The issuer's keys, kept fresh in the background. The last ones stay in use while the issuer cannot be reached. */
public final class KeySet {
    private static final Logger LOG = LoggerFactory.getLogger(KeySet.class);
    private static final long REFRESH_SECONDS = 300;

    /** Between attempts after a failure, and between the fetches that tokens with unknown keys cause. */
    private static final long RETRY_SECONDS = 5;

    private final Mono<JWKSet> source;
    private final Disposable.Swap nextFetch = Disposables.swap();
    private volatile List<JWK> keys = List.of();
    private volatile @Nullable String failure;

    private Sinks.@Nullable Empty<Void> fetching;
    private long nextDemandNanos = System.nanoTime();

    /** Each subscription to the source fetches the keys. Its error's message must say the whole cause. */
    public KeySet(Mono<JWKSet> source) {
        this.source = source;
    }

    /** How many signing keys are in use. */
    public int size() {
        return keys.size();
    }

    /** Why the last fetch gave no keys. */
    public Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    List<JWK> matching(JWSHeader header) {
        JWKMatcher matcher = JWKMatcher.forJWSHeader(header);
        return matcher == null
                ? List.of()
                : keys.stream().filter(matcher::matches).toList();
    }

    /** Completes when new keys may have arrived. Nobody waits for an issuer that is known to fail. */
    synchronized Mono<Void> lookForNewKeys() {
        if (failure != null) {
            return Mono.empty();
        }
        if (fetching == null && System.nanoTime() - nextDemandNanos >= 0) {
            nextDemandNanos = System.nanoTime() + SECONDS.toNanos(RETRY_SECONDS);
            fetch();
        }
        return fetching == null ? Mono.empty() : fetching.asMono();
    }

    /** Fetches the keys now, and from then on at intervals. */
    public synchronized void fetch() {
        if (fetching == null && !nextFetch.isDisposed()) {
            fetching = Sinks.empty();
            source.subscribeOn(Schedulers.boundedElastic())
                    .subscribe(this::adopt, error -> finish(String.valueOf(error.getMessage())));
        }
    }

    void close() {
        nextFetch.dispose();
    }

    private void adopt(JWKSet published) {
        keys = published.getKeys().stream()
                .filter(key -> !KeyUse.ENCRYPTION.equals(key.getKeyUse()))
                .toList();
        finish(keys.isEmpty() ? "it holds no public signing key" : null);
    }

    private void finish(@Nullable String cause) {
        if (cause != null && !cause.equals(failure)) {
            LOG.warn(
                    "The key set at sluice.user.jwt.jwk-set-uri cannot be used: {}. Tokens under unknown keys count as missing",
                    cause);
        } else if (cause == null && failure != null) {
            LOG.info("The key set can be used again");
        }
        Sinks.Empty<Void> finished;
        synchronized (this) {
            failure = cause;
            finished = requireNonNull(fetching);
            fetching = null;
            nextFetch.update(Schedulers.parallel()
                    .schedule(this::fetch, cause == null ? REFRESH_SECONDS : RETRY_SECONDS, SECONDS));
        }
        finished.tryEmitEmpty().orThrow();
    }
}
