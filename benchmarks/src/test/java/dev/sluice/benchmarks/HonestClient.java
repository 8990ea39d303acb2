package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.app.fixture.Http;
import dev.sluice.benchmarks.SoakRequest.Fault;
import java.io.IOException;
import java.net.URI;
import java.net.http.WebSocket;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;

/** Sends good requests on a kept connection, and checks every byte of their answers. */
final class HonestClient implements Soak.Client {
    private static final int REQUESTS_ON_A_CONNECTION = 25;

    private final int port;
    private final List<String> routes;
    private final Random random;
    private final SoakTally tally;

    HonestClient(int port, List<String> routes, Random random, SoakTally tally) {
        this.port = port;
        this.routes = routes;
        this.random = random;
        this.tally = tally;
    }

    @Override
    public void act() {
        SoakRequest request = null;
        try (HttpConnection connection = new HttpConnection(port)) {
            for (int i = 0; i < REQUESTS_ON_A_CONNECTION; i++) {
                request = SoakRequest.random(SoakRequest.pick(routes, random), random);
                exchange(request, connection);
            }
        } catch (IOException | RuntimeException e) {
            tally.failures().add(request + " ended in " + e);
        }
        try {
            echo(HexFormat.of().formatHex(HttpMessage.content(random.nextLong(), 1 + random.nextInt(20_000))));
        } catch (RuntimeException e) {
            tally.failures().add("a WebSocket ended in " + e);
        }
    }

    private void exchange(SoakRequest request, HttpConnection connection) throws IOException {
        switch (request.route()) {
            case "retry" ->
                expect(
                        request.with("PUT", request.uploadBytes(), request.downloadBytes())
                                .with(Fault.FIRST_ATTEMPT_FAILS),
                        connection);
            case "cache", "stale" -> {
                SoakRequest get =
                        request.with("GET", 0, request.downloadBytes()).with(Fault.LATER_ATTEMPTS_FAIL);
                expect(get, connection);
                // A copy may have been skipped or evicted, and then the upstream's own failure is the right answer.
                HttpMessage again =
                        expect(get, connection, answer -> get.isAnsweredBy(answer) || answer.status() == 500);
                if (again.status() == 200) {
                    tally.routesWithCopies().add(request.route());
                }
            }
            case "queue" -> {
                SoakRequest post = request.with("POST", request.uploadBytes(), request.downloadBytes());
                for (SoakRequest each :
                        List.of(post, SoakRequest.random("queue", random).with("PUT", 100, 100))) {
                    HttpMessage first =
                            expect(each, connection, answer -> each.isAnsweredBy(answer) || answer.status() == 202);
                    if (first.status() == 202) {
                        tally.queued().add(each.id());
                    }
                }
            }
            case "fixed", "respond" ->
                expect(
                        request,
                        connection,
                        answer -> answer.status() == 418 && answer.text().equals(request.isHead() ? "" : "tea"));
            case "redirect" -> expect(request, connection, answer -> answer.status() == 302);
            default -> expect(request, connection);
        }
    }

    private void expect(SoakRequest request, HttpConnection connection) throws IOException {
        expect(request, connection, request::isAnsweredBy);
    }

    private HttpMessage expect(SoakRequest request, HttpConnection connection, Predicate<HttpMessage> right)
            throws IOException {
        HttpMessage response = connection.send(request.encode()).receive(request.isHead());
        if (right.test(response)) {
            tally.served(request.route());
        } else {
            tally.unexpected(request, response);
        }
        return response;
    }

    private void echo(String text) {
        CompletableFuture<String> echoed = new CompletableFuture<>();
        WebSocket.Listener listener = new WebSocket.Listener() {
            private final StringBuilder parts = new StringBuilder();

            @Override
            public CompletionStage<?> onText(WebSocket socket, CharSequence part, boolean last) {
                if (parts.append(part).length() >= text.length()) {
                    echoed.complete(parts.toString());
                }
                socket.request(1);
                return null;
            }
        };
        WebSocket socket = Http.CLIENT
                .newWebSocketBuilder()
                .buildAsync(URI.create("ws://127.0.0.1:" + port + "/socket"), listener)
                .orTimeout(30, SECONDS)
                .join();
        try {
            socket.sendText(text, true).join();
            if (echoed.orTimeout(30, SECONDS).join().equals(text)) {
                tally.served("socket");
            } else {
                tally.wrong("a WebSocket's echo of " + text.length() + " characters differs");
            }
        } finally {
            socket.abort();
        }
    }
}
