package dev.sluice.app.forward;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.compression.Decompressor;
import io.netty.handler.codec.compression.JdkZlibDecompressor;
import io.netty.handler.codec.compression.ZlibWrapper;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decompresses a body a piece at a time, as the client takes it. One read may hold a thousand times its size. */
final class Decompression {
    private static final Map<String, ZlibWrapper> FORMATS = Map.of(
            "gzip", ZlibWrapper.GZIP,
            "x-gzip", ZlibWrapper.GZIP,
            "deflate", ZlibWrapper.ZLIB_OR_NONE,
            "x-deflate", ZlibWrapper.ZLIB_OR_NONE);
    private static final int MAX_PIECE_BYTES = 16 * 1024;

    private final Decompressor decompressor;
    private boolean begun;

    private Decompression(ZlibWrapper format) {
        this.decompressor = JdkZlibDecompressor.builder()
                .wrapper(format)
                .decompressConcatenated(true)
                .maxAllocation(MAX_PIECE_BYTES)
                .build(ByteBufAllocator.DEFAULT);
    }

    /** Makes the headers describe the decompressed body. Null for a response that is passed on as it is. */
    static @Nullable Decompression start(HttpResponse response) {
        ZlibWrapper format = FORMATS.get(String.join(",", response.headers().getAll(HttpHeaderNames.CONTENT_ENCODING))
                .toLowerCase(Locale.ROOT));
        if (format == null || response.status().equals(HttpResponseStatus.PARTIAL_CONTENT)) {
            return null;
        }
        response.headers().remove(HttpHeaderNames.CONTENT_ENCODING).remove(HttpHeaderNames.CONTENT_LENGTH);
        return new Decompression(format);
    }

    /** Null when the input so far is used up. Throws if the body is damaged, or has ended too soon. */
    @Nullable
    ByteBuf next(Supplier<@Nullable ByteBuf> input, boolean inputEnded) {
        while (true) {
            Decompressor.Status status = decompressor.status();
            if (status == Decompressor.Status.NEED_OUTPUT) {
                ByteBuf piece = decompressor.takeOutput();
                if (piece.isReadable()) {
                    return piece;
                }
                piece.release();
                continue;
            }
            ByteBuf part = input.get();
            boolean needsInput = status == Decompressor.Status.NEED_INPUT;
            if (part != null && needsInput) {
                begun = true;
                decompressor.addInput(part);
            } else if (part != null) {
                part.release();
            } else if (needsInput && inputEnded && begun) {
                decompressor.endOfInput();
            } else {
                return null;
            }
        }
    }

    void close() {
        decompressor.close();
    }
}
