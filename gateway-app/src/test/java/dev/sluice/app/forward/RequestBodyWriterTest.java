package dev.sluice.app.forward;

import static dev.sluice.app.forward.FakeOrigin.OK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.forward.FakeOrigin.Call;
import dev.sluice.engine.request.Rejection;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

class RequestBodyWriterTest {
    @AutoClose
    private final FakeOrigin origin = new FakeOrigin();

    private final Sinks.Many<String> client = Sinks.many().unicast().onBackpressureBuffer();

    @Test
    void eachPartLeavesAsItArrivesAndAnEmptyOneDoesNotEndTheBody() {
        origin.post(-1, client.asFlux());
        assertThat(origin.newest().received()).isEqualTo("POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n");

        client.tryEmitNext("one");
        client.tryEmitNext("");
        assertThat(origin.newest().received()).isEqualTo("3\r\none\r\n");
        client.tryEmitComplete();
        assertThat(origin.newest().received()).isEqualTo("0\r\n\r\n");
    }

    @Test
    void aWholeUploadLeavesItsConnectionFitForTheNextCall() {
        origin.post(4, Flux.just("ab", "cd"));
        assertThat(origin.newest().received()).endsWith("content-length: 4\r\n\r\nabcd");

        origin.newest().send(OK);

        assertThat(origin.exchange()).isSameAs(origin.connections.get(0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"abc", "abcde", "ab cd e"})
    void aBodyOfTheWrongLengthGets500AndNeverArrivesComplete(String parts) {
        Call call = origin.post(4, client.asFlux());
        origin.newest().received();

        Stream.of(parts.split(" ")).forEach(part -> {
            client.tryEmitNext(part);
            origin.network.settle();
        });
        client.tryEmitComplete();

        assertThat(call.failure().getCause())
                .isInstanceOfSatisfying(
                        Rejection.class,
                        rejection -> assertThat(rejection.status().code()).isEqualTo(500));
        assertThat(origin.newest().received()).hasSizeLessThan(4);
        assertThat(origin.newest().isOpen()).isFalse();
    }

    @Test
    void anUploadThatBreaksOffNeverGetsItsLastChunk() {
        IOException broken = new IOException("the client has gone");
        Call call = origin.post(-1, client.asFlux());
        client.tryEmitNext("one");
        origin.network.settle();

        client.tryEmitError(broken);

        assertThat(call.failure()).cause().isSameAs(broken);
        assertThat(origin.newest().received()).endsWith("one\r\n");
        assertThat(origin.newest().isOpen()).isFalse();
    }

    @Test
    void theClientIsReadNoFasterThanTheUpstreamReads() {
        AtomicInteger taken = new AtomicInteger();
        origin.post(100 * 10_000, client.asFlux().doOnNext(part -> taken.incrementAndGet()));
        origin.newest().received();
        origin.newest().stopReading();

        IntStream.range(0, 100).forEach(i -> client.tryEmitNext("x".repeat(10_000)));
        client.tryEmitComplete();
        origin.network.settle();
        assertThat(taken.get()).isBetween(1, 7);

        origin.newest().resumeReading();
        assertThat(origin.newest().received().length()).isEqualTo(100 * 10_000);
    }

    @Test
    void anAnswerBeforeTheEndOfTheUploadStopsItAndCostsTheConnection() {
        Call call = origin.post(9, client.asFlux());
        client.tryEmitNext("part");

        origin.newest().send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");

        assertThat(call.status()).isEqualTo(413);
        assertThat(client.currentSubscriberCount()).isZero();
        assertThat(origin.newest().isOpen()).isFalse();
    }

    @Test
    void aLastPartThatIsHeldBackIsReleasedWhenTheClientLeaves() {
        Call call = origin.post(4, client.asFlux());
        client.tryEmitNext("last");

        call.hangUp();

        assertThat(origin.newest().received()).doesNotContain("last");
        assertThat(client.currentSubscriberCount()).isZero();
    }
}
