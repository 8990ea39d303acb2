package dev.sluice.app.forward;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.forward.FakeNetwork.Peer;
import dev.sluice.app.forward.FakeOrigin.Call;
import io.netty.buffer.ByteBuf;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ResponseBodyReaderTest {
    private static final String LARGE = "x".repeat(70_000);

    @AutoClose
    private final FakeOrigin origin = new FakeOrigin();

    private final Peer client = origin.network.open();

    @Test
    void aBodyCanBeTakenWholeOnceItHasAllArrived() {
        Call call = answeredWith("Content-Length: 4\r\n\r\nha");
        assertThat(call.upstream.download().takeWhole()).isNull();

        origin.newest().send("lf");

        ByteBuf whole = call.upstream.download().takeWhole();
        assertThat(whole.toString(ISO_8859_1)).isEqualTo("half");
        whole.release();
    }

    @Test
    void aBodyWithTrailersIsStreamedSoThatTheyArePassedOn() {
        Call call = answeredWith("Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nGrpc-Status: 0\r\n\r\n");

        assertThat(call.upstream.download().takeWhole()).isNull();
        assertThat(call.body()).isCompletedWithValue("ok");
        assertThat(call.upstream.download().trailers().get("Grpc-Status")).isEqualTo("0");
    }

    @Test
    void onlyALittleIsReadAheadOfTheReader() {
        Call call = answeredWith("Content-Length: 999999\r\n\r\nsmall");
        assertThat(origin.newest().isHeldBack()).isFalse();

        origin.newest().send(LARGE);
        assertThat(origin.newest().isHeldBack()).isTrue();
        call.body();
        assertThat(origin.newest().isHeldBack()).isFalse();
    }

    @Test
    void theUpstreamIsHeldBackWhileTheClientTakesNothing() {
        client.stopReading();
        CompletableFuture<Void> written = writeToClient(answeredWith("Content-Length: 70003\r\n\r\n"));

        origin.newest().send(LARGE);
        assertThat(origin.newest().isHeldBack()).isTrue();
        client.resumeReading();
        assertThat(origin.newest().isHeldBack()).isFalse();
        origin.newest().send("end");

        assertThat(written).isCompleted();
        assertThat(client.received()).isEqualTo(LARGE + "end");
    }

    @Test
    void aSlowClientDoesNotKeepAConnectionWhoseResponseHasEnded() {
        client.stopReading();
        CompletableFuture<Void> written = writeToClient(answeredWith("Content-Length: 140000\r\n\r\n"));

        origin.newest().send(LARGE + LARGE);

        assertThat(written).isNotDone();
        assertThat(origin.newest().isHeldBack()).isFalse();
        assertThat(origin.exchange()).isSameAs(origin.connections.get(0));
        client.resumeReading();
        assertThat(client.received()).isEqualTo(LARGE + LARGE);
    }

    @Test
    void aFailureBeforeTheReaderComesStillReachesIt() {
        Call call = answeredWith("Content-Length: 9\r\n\r\npart");

        origin.newest().hangUp();

        assertThat(call.upstream.download().takeWhole()).isNull();
        assertThat(call.body()).isCompletedExceptionally();
    }

    @Test
    void aBodyIsDecompressedOnlyAsFastAsTheClientReads() throws IOException {
        client.stopReading();
        Call call = compressed(gzip(LARGE.repeat(40)));

        CompletableFuture<Void> written = writeToClient(call);

        assertThat(client.channel.bytesBeforeWritable()).isBetween(1L, 100_000L);
        assertThat(call.upstream.response().headers().names()).isEmpty();
        client.resumeReading();
        assertThat(written).isCompleted();
        assertThat(client.received().length()).isEqualTo(40 * LARGE.length());
    }

    @Test
    void aCompressedBodyThatIsCutOrDamagedFails() throws IOException {
        String whole = gzip(LARGE);

        assertThat(compressed(whole.substring(0, whole.length() / 2)).body()).isCompletedExceptionally();
        assertThat(compressed("this is not gzip at all").body()).isCompletedExceptionally();
    }

    private Call answeredWith(String headersAndBody) {
        Call call = origin.get();
        origin.newest().send("HTTP/1.1 200 OK\r\n" + headersAndBody);
        return call;
    }

    private Call compressed(String body) {
        origin.properties.setCompression(true);
        return answeredWith("Content-Encoding: gzip\r\nContent-Length: " + body.length() + "\r\n\r\n" + body);
    }

    private CompletableFuture<Void> writeToClient(Call call) {
        CompletableFuture<Void> written = call.parts(new ClientBackPressure(client.channel))
                .doOnNext(part -> client.channel.writeAndFlush(origin.network.buffer(part)))
                .then()
                .toFuture();
        origin.network.settle();
        return written;
    }

    private static String gzip(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
            out.write(text.getBytes(ISO_8859_1));
        }
        return bytes.toString(ISO_8859_1);
    }
}
