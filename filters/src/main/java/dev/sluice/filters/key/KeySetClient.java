package dev.sluice.filters.key;

import static java.util.Objects.requireNonNullElse;

import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.util.JSONObjectUtils;
import dev.sluice.engine.token.KeySet;
import java.net.URI;
import java.net.http.HttpClient;
import java.text.ParseException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.client.reactive.JdkClientHttpConnector;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;

/** Fetches a key set, from its own address or through an OpenID Connect discovery document. */
public final class KeySetClient {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_BYTES = 1 << 20;

    private final URI address;
    private final WebClient http = WebClient.builder()
            .clientConnector(new JdkClientHttpConnector(HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .followRedirects(HttpClient.Redirect.NORMAL)
                    .connectTimeout(TIMEOUT)
                    .build()))
            .codecs(codecs -> codecs.defaultCodecs().maxInMemorySize(MAX_BYTES))
            .build();

    private KeySetClient(URI address) {
        this.address = address;
    }

    /** The client is made at the first fetch, since it starts a thread and reads the trust store. */
    public static KeySet keySetAt(URI address) {
        Supplier<KeySetClient> client = SingletonSupplier.of(() -> new KeySetClient(address));
        return new KeySet(Mono.defer(() -> client.get().fetch()).onErrorMap(KeySetClient::described));
    }

    /** Ends within the timeout, however slowly the server answers. */
    private Mono<JWKSet> fetch() {
        return json(address)
                .flatMap(found -> !found.containsKey("keys") && found.get("jwks_uri") instanceof String named
                        ? json(discovered(named))
                        : Mono.just(found))
                .map(KeySetClient::keys)
                .timeout(TIMEOUT, Mono.error(() -> new Unusable("no answer within " + TIMEOUT.toSeconds() + " s")));
    }

    private URI discovered(String named) {
        URI uri = URI.create(named);
        if (!"https".equalsIgnoreCase(uri.getScheme()) && !address.getScheme().equalsIgnoreCase(uri.getScheme())) {
            throw new Unusable("the jwks_uri in its discovery document is not an https URL");
        }
        return uri;
    }

    private Mono<Map<String, Object>> json(URI uri) {
        return http.get()
                .uri(uri)
                .retrieve()
                .onStatus(
                        status -> !status.is2xxSuccessful(),
                        response -> Mono.just(new Unusable(
                                "it answers " + response.statusCode().value())))
                .bodyToMono(String.class)
                .defaultIfEmpty("")
                .map(KeySetClient::parse);
    }

    private static Map<String, Object> parse(String text) {
        try {
            return JSONObjectUtils.parse(text);
        } catch (ParseException e) {
            throw new Unusable("its answer is not a JSON object");
        }
    }

    private static JWKSet keys(Map<String, Object> json) {
        try {
            Map<String, Object>[] entries = JSONObjectUtils.getJSONObjectArray(json, "keys");
            if (entries == null) {
                throw new ParseException("it has no \"keys\"", 0);
            }
            return new JWKSet(Arrays.stream(entries).flatMap(KeySetClient::key).toList()).toPublicJWKSet();
        } catch (ParseException e) {
            throw new Unusable("its answer is not a key set: " + e.getMessage());
        }
    }

    /** As RFC 7517 asks, a key that cannot be read is skipped. */
    private static Stream<JWK> key(Map<String, Object> json) {
        try {
            return Stream.of(JWK.parse(json));
        } catch (ParseException e) {
            return Stream.empty();
        }
    }

    private static Throwable described(Throwable error) {
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        // The JDK reports a refused connection as a ConnectException around a closed channel, with no message.
        Throwable telling = cause.getMessage() == null ? requireNonNullElse(error.getCause(), error) : cause;
        return cause instanceof Unusable ? cause : new Unusable(telling.toString());
    }

    /** Its message says the whole cause. */
    private static final class Unusable extends RuntimeException {
        Unusable(String cause) {
            super(cause, null, false, false);
        }
    }
}
