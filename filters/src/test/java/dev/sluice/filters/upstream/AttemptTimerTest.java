package dev.sluice.filters.upstream;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Client;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Subscription;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

class AttemptTimerTest {
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final RequestContext context = new RequestContext(
            new Client(InetAddress.getLoopbackAddress(), false, InetAddress.getLoopbackAddress(), 64),
            channel.eventLoop(),
            false);
    private final Map<String, Object> metadata = new HashMap<>(Map.of(RouteTimeouts.RESPONSE, 1000));
    private final Sinks.Empty<Void> answer = Sinks.empty();
    private final Sinks.Many<DataBuffer> client = Sinks.many().unicast().onBackpressureBuffer();
    private final List<Long> latenciesMillis = new ArrayList<>();

    /** The upstream's side of an upload. It takes one part, and more only when the test says so. */
    private final BaseSubscriber<DataBuffer> upstream = new BaseSubscriber<>() {
        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            request(1);
        }

        @Override
        protected void hookOnError(Throwable error) {
            answer.tryEmitError(new IOException("the call broke off"));
        }
    };

    private CompletableFuture<Void> call;

    @BeforeEach
    void freezeTime() {
        channel.freezeTime();
    }

    @Test
    void anAnswerInTimeIsTimedAndLeavesNoTimer() {
        start(false);
        advance(999);

        answer.tryEmitEmpty();

        assertThat(call).isCompleted();
        assertThat(latenciesMillis).containsExactly(999L);
        assertThat(channel.runScheduledPendingTasks()).isEqualTo(-1);
    }

    @Test
    void aLateCallIsCancelledWith504AndMayHaveArrived() {
        start(false);

        assertLateAfter(1000);

        assertThat(answer.currentSubscriberCount()).isZero();
        assertThat(context.attempts().latest()).isEqualTo(new Attempts.Result(null, MILLISECONDS.toNanos(1000)));
        assertThat(context.attempts().count()).isOne();
    }

    @Test
    void aBreakersTimeoutReplacesTheRoutes() {
        context.attempts().setTimeout(Duration.ofSeconds(5));
        start(false);

        assertLateAfter(5000);
    }

    @Test
    void theTimeoutCountsFromTheEndOfASlowUpload() {
        start(true);
        advance(60_000);
        sendPart();
        upstream.request(1);
        advance(60_000);
        advance(300);
        client.tryEmitComplete();

        assertLateAfter(1000);
    }

    @Test
    void aSlowUploadIsNoPartOfTheLatency() {
        start(true);
        advance(60_000);
        client.tryEmitComplete();
        upstream.request(1);
        advance(20);

        answer.tryEmitEmpty();

        assertThat(latenciesMillis).containsExactly(20L);
    }

    @Test
    void anUpstreamThatTakesNoneOfAnUploadIsLate() {
        start(true);
        advance(500);
        sendPart();

        assertLateAfter(1000);
    }

    @Test
    void withoutAResponseTimeoutTheReadTimeoutLimitsAStalledUpload() {
        metadata.putAll(Map.of(RouteTimeouts.RESPONSE, -1, RouteTimeouts.READ, 3000));
        start(true);
        sendPart();

        assertLateAfter(3000);
    }

    @Test
    void withoutAResponseTimeoutTheAnswerToAWholeUploadMayTakeAnyTime() {
        metadata.putAll(Map.of(RouteTimeouts.RESPONSE, -1, RouteTimeouts.READ, 3000));
        start(true);
        client.tryEmitComplete();

        advance(86_400_000);

        assertThat(call).isNotDone();
    }

    @Test
    void aBrokenCallGets502AndCountsAsAnAttempt() {
        start(false);

        answer.tryEmitError(new IOException("reset"));

        assertThat(status()).isEqualTo(502);
        assertThat(context.attempts().count()).isOne();
    }

    @Test
    void aClientsBrokenUploadIsNotHeldAgainstTheUpstream() {
        IOException clients = new IOException("the client has gone");
        start(true);

        client.tryEmitError(clients);

        assertThat(failure()).isSameAs(clients);
        assertThat(context.attempts().count()).isZero();
    }

    @Test
    void aClientThatLeavesCancelsTheCallAndItsTimer() {
        start(false);

        call.cancel(false);

        assertThat(answer.currentSubscriberCount()).isZero();
        assertThat(channel.runScheduledPendingTasks()).isEqualTo(-1);
        assertThat(context.attempts().count()).isZero();
    }

    private void start(boolean hasBody) {
        RouteTimeouts timeouts = new RouteTimeouts(new HttpClientProperties());
        call = Mono.<Void>create(sink -> {
                    AttemptTimer timer = new AttemptTimer(
                            context, timeouts, metadata, sink, nanos -> latenciesMillis.add(nanos / 1_000_000));
                    timer.start(hasBody, () -> {
                        if (hasBody) {
                            timer.observed(client.asFlux()).subscribe(upstream);
                        }
                        return answer.asMono();
                    });
                })
                .toFuture();
    }

    private void sendPart() {
        client.tryEmitNext(DefaultDataBufferFactory.sharedInstance.wrap(new byte[1]));
    }

    private void advance(long millis) {
        channel.advanceTimeBy(millis, MILLISECONDS);
        channel.runPendingTasks();
    }

    private void assertLateAfter(long millis) {
        advance(millis - 1);
        assertThat(call).isNotDone();
        advance(1);
        assertThat(status()).isEqualTo(504);
    }

    private Throwable failure() {
        assertThat(call).isCompletedExceptionally();
        return call.handle((none, error) -> error).join();
    }

    private int status() {
        return ((UpstreamException) failure()).getStatusCode().value();
    }
}
