package dev.sluice.app.server;

import io.netty.buffer.ByteBuf;

/**
 * Cuts a client's HTTP/1 bytes into pieces that each give the decoder one head, one part of a body, or the trailers.
 * It checks no syntax: the decoder alone decides what the bytes mean, and says which kind of body follows a head.
 */
final class RequestFraming {
    /** The largest part that the decoder makes. */
    private static final int PART_BYTES = 8192;

    private static final int CRLF_BYTES = 2;

    private final int maxFields;
    private long dataBytesLeft;
    private boolean inChunks;
    private long chunkBytes = -1;
    private boolean chunkSizeEnded;
    private int lines;
    private int lineBytes;
    private int textBytes;

    RequestFraming(int maxFields) {
        this.maxFields = maxFields;
    }

    /** The length of the next piece, which may end early with the buffer. It does not move the reader's index. */
    int nextPiece(ByteBuf bytes) {
        if (dataBytesLeft > 0) {
            int length = (int) Math.min(dataBytesLeft, Math.min(bytes.readableBytes(), PART_BYTES));
            dataBytesLeft -= length;
            return length;
        }
        return (inChunks ? endOfChunkSize(bytes) : endOfFields(bytes)) - bytes.readerIndex();
    }

    void expectHead() {
        expectBody(0, false);
    }

    void expectBody(long length, boolean chunked) {
        dataBytesLeft = chunked ? 0 : length;
        inChunks = chunked;
        lines = 0;
        lineBytes = 0;
        textBytes = 0;
    }

    /** Whether the head or the trailers so far have more fields than allowed, besides their first line. */
    boolean hasTooManyFields() {
        return lines - 1 > maxFields;
    }

    /** The lines of the head or the trailers so far. */
    int lines() {
        return lines;
    }

    /** Their bytes, or those of an unfinished chunk size. */
    int textBytes() {
        return textBytes;
    }

    private int endOfFields(ByteBuf bytes) {
        int at = bytes.readerIndex();
        int end = bytes.writerIndex();
        boolean blank = false;
        while (at < end && !blank && !hasTooManyFields()) {
            int newline = bytes.indexOf(at, end, (byte) '\n');
            if (newline < 0) {
                lineBytes += end - at;
                at = end;
            } else {
                boolean isField = lineBytes + newline - at >= CRLF_BYTES;
                // Blank lines may also come before a request.
                blank = !isField && lines > 0;
                lines += isField ? 1 : 0;
                lineBytes = 0;
                at = newline + 1;
            }
        }
        textBytes += at - bytes.readerIndex();
        return at;
    }

    private int endOfChunkSize(ByteBuf bytes) {
        for (int at = bytes.readerIndex(); at < bytes.writerIndex(); at++) {
            byte next = bytes.getByte(at);
            if (next == '\n') {
                beginChunk();
                return at + 1;
            }
            int digit = Character.digit(next, 16);
            if (digit >= 0 && !chunkSizeEnded) {
                chunkBytes = Math.min(Math.max(chunkBytes, 0) * 16 + digit, Integer.MAX_VALUE);
            } else {
                chunkSizeEnded = chunkBytes >= 0;
            }
            textBytes++;
        }
        return bytes.writerIndex();
    }

    private void beginChunk() {
        inChunks = chunkBytes > 0;
        dataBytesLeft = inChunks ? chunkBytes + CRLF_BYTES : 0;
        // The last chunk's line stands before the trailers as a request's line does before its headers.
        lines = inChunks ? 0 : 1;
        textBytes = 0;
        chunkBytes = -1;
        chunkSizeEnded = false;
    }
}
