package dev.sluice.engine;

import static dev.sluice.engine.fixture.FakeRequest.get;
import static dev.sluice.engine.fixture.FakeRequest.post;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.reply.FixedResponse;
import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.reply.ReplyChoice;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.reply.StaleCopy;
import dev.sluice.engine.reply.StaleRecorder;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.MemoryBudget;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReplyChooserTest {
    private static final Refusal REFUSAL =
            new Refusal(ProblemDetails.quotaExceeded(List.of("api")), OptionalLong.of(7));
    private static final Reply.Forward REPLICA = new Reply.ToService(URI.create("http://replica.test"));
    private static final Reply FORWARD = new Reply(null, REPLICA);

    private final RequestContext context =
            new RequestContext(get("/").client(), new EmbeddedChannel().eventLoop(), false);

    @Test
    void withoutAReplyTheRefusalStands() {
        assertThat(choose(Reply.DEFAULT, get("/"))).isNull();
    }

    @Test
    void anErrorStatusWithoutABodyKeepsTheProblemAndRetryAfter() {
        Response response = fixed(new FixedResponse(503, null, Map.of("X-Why", "busy"), Set.of()), get("/"));

        assertThat(response.status()).isEqualTo(503);
        assertThat(response.headers()).containsEntry("Retry-After", "7").containsEntry("X-Why", "busy");
        assertThat(text(response)).contains("#temporary-reduced-capacity", "\"status\":503", "[\"api\"]");
    }

    @Test
    void aConfiguredBodyAndRetryAfterReplaceTheRefusals() {
        Response response = fixed(new FixedResponse(429, "later", Map.of("Retry-After", "60"), Set.of()), get("/"));

        assertThat(text(response)).isEqualTo("later");
        assertThat(response.headers()).isEqualTo(Map.of("Retry-After", "60"));
    }

    @Test
    void aSuccessAnswersOnlyItsMethodsAndHasNoRetryAfter() {
        FixedResponse empty = new FixedResponse(200, "[]", Map.of(), Set.of("GET", "HEAD"));

        assertThat(fixed(empty, get("/"))).isEqualTo(new Response(200, Map.of(), UTF_8.encode("[]")));
        assertThat(fixed(empty, post("/"))).isEqualTo(REFUSAL.toResponse());
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            POST,   false,    , true
            POST,   true,     , false
            PATCH,  true,     , false
            POST,   true, ' ' , false
            POST,   true, k1  , true
            GET,    true,     , true
            PUT,    true,     , true
            DELETE, true,     , true
            """)
    void aWriteThatMayHaveArrivedIsForwardedOnlyWithAnIdempotencyKey(
            String method, boolean sent, String key, boolean forwarded) {
        FakeRequest request = new FakeRequest(method, "/");
        context.attempts().add(new Attempts.Result(null, 1), sent);

        assertThat(choose(FORWARD, key == null ? request : request.with("Idempotency-Key", key)))
                .isEqualTo(forwarded ? REPLICA : null);
    }

    @Test
    void aRefusedRetryDoesNotHideThatAnEarlierAttemptMayHaveArrived() {
        context.attempts().add(new Attempts.Result(null, 1), true);
        context.attempts().add(new Attempts.Result(null, 1), false);

        assertThat(choose(FORWARD, post("/"))).isNull();
    }

    @Test
    void aRequestWhoseBodyIsGoneIsNotForwarded() {
        context.attempts().noteBodyDropped();

        assertThat(choose(FORWARD, new FakeRequest("PUT", "/"))).isNull();
    }

    @Test
    void aRequestThatComesBackToTheSameReplyIsNotForwardedAgain() {
        Reply.Forward other = new Reply.ToPath("/spare");

        assertThat(choose(FORWARD, get("/"))).isEqualTo(REPLICA);
        assertThat(choose(new Reply(null, other), get("/"))).isEqualTo(other);
        assertThat(choose(FORWARD, get("/"))).isNull();
    }

    @Test
    void aStaleCopyComesFirstIfItIsYoungEnough() {
        keepCopy(10);

        assertThat(choose(new Reply(Duration.ofMinutes(10), REPLICA), get("/"))).isInstanceOf(StaleCopy.class);
        assertThat(choose(new Reply(Duration.ofMinutes(1), REPLICA), get("/"))).isEqualTo(REPLICA);
    }

    @Test
    void aLargeStaleCopyTakesMemoryUntilItsRequestEnds() {
        keepCopy(100_000);
        long before = MemoryBudget.NODE.used();

        choose(new Reply(Duration.ofMinutes(10), null), get("/"));

        assertThat(MemoryBudget.NODE.used() - before).isGreaterThan(100_000);
        context.end();
        assertThat(MemoryBudget.NODE.used()).isEqualTo(before);
    }

    @Test
    void noReplyStandsInForADeliverysUpstream() {
        context.setDelivery(new RequestContext.Delivery() {
            @Override
            public LimitCheck check(Limit limit) {
                return null;
            }

            @Override
            public void passedLimits() {}
        });

        assertThat(choose(new Reply(null, new FixedResponse(200, null, Map.of(), Set.of())), post("/")))
                .isNull();
        assertThat(choose(FORWARD, post("/"))).isNull();
    }

    /** Five minutes old. */
    private void keepCopy(int bytes) {
        context.setStaleLookup(new StaleStore().lookUp(get("/"), "orders", List.of()));
        StaleRecorder recorder = StaleRecorder.start(
                context.staleLookup(), new DefaultHttpHeaders().add("Age", 300), true, context::reserveOptional);
        recorder.append(Unpooled.wrappedBuffer(new byte[bytes]));
        recorder.finish();
    }

    private ReplyChoice choose(Reply reply, FakeRequest request) {
        return ReplyChooser.choose(reply, REFUSAL, request, context);
    }

    private Response fixed(FixedResponse response, FakeRequest request) {
        return (Response) choose(new Reply(null, response), request);
    }

    private static String text(Response response) {
        return UTF_8.decode(response.body().duplicate()).toString();
    }
}
