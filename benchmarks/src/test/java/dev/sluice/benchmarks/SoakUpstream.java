package dev.sluice.benchmarks;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.benchmarks.SoakRequest.Fault;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Checks each request's body, and answers as well or as badly as the request's target says. */
final class SoakUpstream implements AutoCloseable {
    private static final String STRAY = "HTTP/1.1 200 OK\r\nX-Id: stray\r\nContent-Length: 5\r\n\r\nstray";
    private static final int LAST_CHUNK_BYTES = 5;

    private final SoakTally tally;
    private final Set<Long> seen = ConcurrentHashMap.newKeySet();
    private final SocketServer server = new SocketServer(this::serve);

    SoakUpstream(SoakTally tally) {
        this.tally = tally;
    }

    String url() {
        return server.url();
    }

    boolean hasSeen(long id) {
        return seen.contains(id);
    }

    private void serve(Socket socket) throws IOException {
        socket.setTcpNoDelay(true);
        InputStream in = new BufferedInputStream(socket.getInputStream());
        boolean open = true;
        while (open) {
            HttpMessage message = HttpMessage.read(in, false);
            SoakRequest request = SoakRequest.parse(message.firstLine());
            if (!Arrays.equals(message.body(), request.upload())) {
                tally.wrong("the upstream got " + message.body().length + " other bytes as the whole of " + request);
            }
            open = answer(request, seen.add(request.id()), socket);
        }
    }

    /** Returns whether the connection stays open. */
    private static boolean answer(SoakRequest request, boolean firstAttempt, Socket socket) throws IOException {
        OutputStream out = socket.getOutputStream();
        byte[] good = goodAnswer(request);
        int cutLength = good.length - LAST_CHUNK_BYTES - (request.isHead() ? 0 : request.downloadBytes() / 2);
        boolean fails = request.fault() == (firstAttempt ? Fault.FIRST_ATTEMPT_FAILS : Fault.LATER_ATTEMPTS_FAIL);
        switch (request.fault()) {
            case RESET -> socket.setSoLinger(true, 0);
            case GARBAGE -> out.write(HttpMessage.bytes("HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n"));
            case SILENCE -> socket.getInputStream().transferTo(OutputStream.nullOutputStream());
            case MISSING_BYTES -> out.write(good, 0, cutLength);
            case STALL_IN_BODY -> {
                out.write(good, 0, cutLength);
                socket.getInputStream().transferTo(OutputStream.nullOutputStream());
            }
            case SURPLUS_BYTES, SECOND_RESPONSE -> {
                byte[] surplus = HttpMessage.bytes(request.fault() == Fault.SURPLUS_BYTES ? "surplus" : STRAY);
                byte[] both = Arrays.copyOf(good, good.length + surplus.length);
                System.arraycopy(surplus, 0, both, good.length, surplus.length);
                out.write(both);
                return true;
            }
            default -> {
                out.write(fails ? HttpMessage.encode("HTTP/1.1 500 Failed\r\n", new byte[0], 0) : good);
                return true;
            }
        }
        return false;
    }

    private static byte[] goodAnswer(SoakRequest request) {
        String head = "HTTP/1.1 200 OK\r\nX-Id: " + request.id() + "\r\nX-Cost: 2\r\n";
        return request.isHead()
                ? HttpMessage.bytes(head + "Content-Length: " + request.downloadBytes() + "\r\n\r\n")
                : HttpMessage.encode(head, request.download(), request.chunkBytes());
    }

    @Override
    public void close() {
        server.close();
    }
}
