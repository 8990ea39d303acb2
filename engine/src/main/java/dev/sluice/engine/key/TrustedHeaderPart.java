package dev.sluice.engine.key;

import dev.sluice.engine.request.RequestView;
import org.jspecify.annotations.Nullable;

/** A header that counts only when a trusted proxy sent it. */
public record TrustedHeaderPart(String name) implements KeyPart {
    @Override
    public @Nullable String read(RequestView request) {
        return request.client().peerIsTrusted() ? RequestParts.single(request.headers(name), "header", name) : null;
    }
}
