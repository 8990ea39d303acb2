package dev.sluice.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.zip.CRC32;

/** An HTTP/1.1 request or response as it was on the wire. A library would hide a cut body or a surplus byte. */
record HttpMessage(String firstLine, Map<String, String> headers, byte[] body) {
    /** Throws unless the whole message arrives. */
    static HttpMessage read(InputStream in, boolean answersHead) throws IOException {
        String firstLine = line(in);
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (String line = line(in); !line.isEmpty(); line = line(in)) {
            String[] field = line.split(":", 2);
            headers.put(field[0], field[field.length - 1].strip());
        }
        if (answersHead || firstLine.matches("HTTP/1.1 (1..|204|304).*")) {
            return new HttpMessage(firstLine, headers, new byte[0]);
        }
        byte[] body = headers.containsKey("Transfer-Encoding")
                ? chunks(in)
                : exactly(in, Integer.parseInt(headers.getOrDefault("Content-Length", "0")));
        return new HttpMessage(firstLine, headers, body);
    }

    /** The head, the header that gives the body's framing, and the body. A chunk size of 0 sends a length instead. */
    static byte[] encode(String head, byte[] body, int chunkBytes) {
        ByteArrayOutputStream wire = new ByteArrayOutputStream(body.length + 512);
        if (chunkBytes == 0) {
            wire.writeBytes(bytes(head + "Content-Length: " + body.length + "\r\n\r\n"));
            wire.writeBytes(body);
            return wire.toByteArray();
        }
        wire.writeBytes(bytes(head + "Transfer-Encoding: chunked\r\n\r\n"));
        for (int at = 0; at < body.length; at += chunkBytes) {
            int length = Math.min(chunkBytes, body.length - at);
            wire.writeBytes(bytes(Integer.toHexString(length) + "\r\n"));
            wire.write(body, at, length);
            wire.writeBytes(bytes("\r\n"));
        }
        wire.writeBytes(bytes("0\r\n\r\n"));
        return wire.toByteArray();
    }

    /** Bytes that no other seed gives. */
    static byte[] content(long seed, int size) {
        byte[] content = new byte[size];
        new Random(seed).nextBytes(content);
        return content;
    }

    static String checksum(byte[] content) {
        CRC32 sum = new CRC32();
        sum.update(content);
        return content.length + ":" + sum.getValue();
    }

    static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }

    int status() {
        return firstLine.matches("HTTP/1.1 \\d{3}.*") ? Integer.parseInt(firstLine.substring(9, 12)) : -1;
    }

    String text() {
        return new String(body, ISO_8859_1);
    }

    private static byte[] chunks(InputStream in) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        int length;
        do {
            length = Integer.parseInt(line(in), 16);
            body.writeBytes(exactly(in, length));
            if (!line(in).isEmpty()) {
                throw new IOException("a chunk is longer than it says");
            }
        } while (length > 0);
        return body.toByteArray();
    }

    private static byte[] exactly(InputStream in, int length) throws IOException {
        byte[] bytes = in.readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException("the body ends after " + bytes.length + " of " + length + " bytes");
        }
        return bytes;
    }

    private static String line(InputStream in) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("the connection ends before the message");
            }
            line.append((char) next);
        }
        return line.toString().stripTrailing();
    }
}
