package dev.sluice.app.forward;

import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.filters.upstream.ReplayableBody;
import io.netty.handler.codec.http.HttpRequest;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import reactor.core.publisher.Flux;

/**
 * What to send to an upstream.
 *
 * @param body null for a request without one
 * @param recording what an idempotent request's body is read from, so that it can be sent again
 * @param decompress whether a compressed response is to be decompressed
 * @param memory for a response with a large head
 */
record UpstreamRequest(
        Origin origin,
        HttpRequest head,
        @Nullable Flux<DataBuffer> body,
        @Nullable ReplayableBody recording,
        boolean idempotent,
        boolean decompress,
        int connectTimeoutMillis,
        Supplier<MemoryBudget.Reservation> memory) {
    /** Whether it is safe, and still possible, to send it a second time. */
    boolean isRepeatable() {
        return idempotent && (recording == null || recording.isWhole());
    }

    void stopRecording() {
        if (recording != null) {
            recording.stop();
        }
    }

    void closeRecording() {
        if (recording != null) {
            recording.close();
        }
    }
}
