package dev.sluice.benchmarks;

import dev.sluice.benchmarks.SoakRequest.Fault;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;

/**
 * Breaks off, stalls, sends too much or too little, or asks the upstream to. It leaves its stalled connections open,
 * so that the proxy has to close them.
 */
final class MisbehavingClient implements Soak.Client {
    static final String UPGRADE = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            + "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

    private static final int SMALL_WINDOW_BYTES = 4096;
    /** A failed delivery would hold up the queue, as it should. The others never reach the upstream. */
    private static final Set<String> WITHOUT_UPSTREAM_FAULTS = Set.of("queue", "fixed", "respond", "redirect");

    enum Misdeed {
        RESET_IN_REQUEST,
        END_IN_REQUEST,
        STALL_IN_REQUEST,
        MALFORMED_CHUNK,
        SURPLUS_BYTES,
        MANY_HEADERS,
        RESET_WHILE_WAITING,
        RESET_IN_RESPONSE,
        SLOW_READER,
        NO_READER,
        UNREAD_WEBSOCKET,
        UPSTREAM_FAULT
    }

    private final int port;
    private final List<String> routes;
    private final Random random;
    private final SoakTally tally;
    private final Soak.Background background;

    MisbehavingClient(int port, List<String> routes, Random random, SoakTally tally, Soak.Background background) {
        this.port = port;
        this.routes = routes;
        this.random = random;
        this.tally = tally;
        this.background = background;
    }

    /** A text frame of 60,000 bytes with a mask of zeros. */
    static byte[] webSocketFrames(int count) {
        return HttpMessage.bytes(("\u0081\u00fe\u00ea\u0060\0\0\0\0" + "x".repeat(60_000)).repeat(count));
    }

    @Override
    public void act() {
        SoakRequest request = SoakRequest.random(SoakRequest.pick(routes, random), random);
        boolean upstream = random.nextInt(3) == 0 && !WITHOUT_UPSTREAM_FAULTS.contains(request.route());
        Misdeed misdeed =
                upstream ? Misdeed.UPSTREAM_FAULT : Misdeed.values()[random.nextInt(Misdeed.values().length - 1)];
        Fault fault = upstream ? SoakRequest.pick(Fault.BREAKING, random) : Fault.NONE;
        double part = random.nextDouble();
        tally.misbehaving().merge(upstream ? "upstream " + fault : "client " + misdeed, 1, Integer::sum);
        background.run(() -> {
            HttpConnection connection = new HttpConnection(port, upstream ? 65_536 : SMALL_WINDOW_BYTES);
            background.closeAtEnd(connection);
            commit(misdeed, request.with(fault), part, connection);
        });
    }

    private void commit(Misdeed misdeed, SoakRequest request, double part, HttpConnection connection)
            throws IOException {
        SoakRequest upload = request.with("PUT", 1 + request.downloadBytes(), 10);
        SoakRequest download = request.with("GET", 0, part < 0.8 ? 900_000 : 9_000_000);
        switch (misdeed) {
            case RESET_IN_REQUEST -> connection.send(start(upload, part)).close();
            case END_IN_REQUEST -> connection.send(start(upload, part)).endOutput();
            case STALL_IN_REQUEST -> connection.send(start(upload, part));
            case MALFORMED_CHUNK ->
                connection
                        .send(request.with("PUT", 5000, 10).head() + "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n")
                        .send(after(part, "zz\r\n"));
            case SURPLUS_BYTES -> connection.send(upload.encode()).send("surplus\0\r\n\r\n");
            case MANY_HEADERS -> connection.send(request.head() + "a:b\r\n".repeat(3000));
            case RESET_WHILE_WAITING -> connection.send(request.encode()).close();
            case RESET_IN_RESPONSE -> {
                connection.send(download.encode()).skip((int) (part * 100));
                connection.close();
            }
            case SLOW_READER -> {
                connection.send(download.encode());
                for (int i = 0; i < 20; i++) {
                    connection.skip(2000);
                    Processes.sleep(50);
                }
            }
            case NO_READER -> connection.send(download.encode());
            case UNREAD_WEBSOCKET -> {
                connection.send("GET /socket" + HttpConnection.HOST + UPGRADE).receive(false);
                connection.send(webSocketFrames(1 + (int) (part * 20)));
                Processes.sleep(1000);
                connection.close();
            }
            case UPSTREAM_FAULT -> suffer(request, connection);
        }
    }

    /** Any error will do, but it must come, and a broken response must not look whole. */
    private void suffer(SoakRequest asked, HttpConnection connection) throws IOException {
        // Surplus bytes that come later than their response cannot be told from the next response.
        boolean surplus = asked.fault() == Fault.SURPLUS_BYTES || asked.fault() == Fault.SECOND_RESPONSE;
        SoakRequest request = surplus ? asked.with(asked.method(), asked.uploadBytes(), 300) : asked;
        try (connection) {
            HttpMessage response = connection.send(request.encode()).receive(request.isHead());
            if (response.status() < 500 && !request.isAnsweredBy(response)) {
                tally.unexpected(request, response);
            }
        } catch (SocketTimeoutException e) {
            tally.failures().add(request + " was never ended");
        }
    }

    private static byte[] start(SoakRequest request, double part) {
        byte[] whole = request.encode();
        return Arrays.copyOf(whole, (int) (part * (whole.length - 5)));
    }

    private static String after(double part, String text) {
        Processes.sleep((long) (part * 100));
        return text;
    }
}
