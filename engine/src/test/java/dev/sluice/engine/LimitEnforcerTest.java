package dev.sluice.engine;

import static dev.sluice.engine.fixture.FakeRequest.get;
import static dev.sluice.engine.fixture.LimitBuilder.rate;
import static dev.sluice.engine.fixture.LimitBuilder.slots;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Store;
import dev.sluice.engine.TestNode.Call;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.request.Rejection;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LimitEnforcerTest {
    private final TestNode node = new TestNode();

    @Test
    void eachClientIsAdmittedUpToTheLimitAndAgainOnceItHasRefilled() {
        Limit limit = rate("api", "3/min").build();

        assertThat(node.room(limit)).isEqualTo(3);
        assertThat(node.send(get("/").from("192.0.2.2"), limit).isAdmitted()).isTrue();
        node.advance(19_999);
        assertThat(node.room(limit)).isZero();
        node.advance(1);
        assertThat(node.room(limit)).isOne();
    }

    @Test
    void aRefusalIsA429ThatNamesTheViolatedLimitsAndTheLongestWaitRoundedUp() {
        Limit[] limits = {
            rate("second", "1/s").build(),
            rate("minute", "1/min").build(),
            rate("day", "9/day").build()
        };
        node.send(limits);
        node.advance(500);

        LimitEnforcer.Refused refused = node.send(limits).refused();

        Response response = refused.refusal().toResponse();
        assertThat(refused.tightest().limit().name()).isEqualTo("minute");
        assertThat(response.status()).isEqualTo(429);
        assertThat(response.headers())
                .containsEntry("Retry-After", "60")
                .containsEntry("Content-Type", "application/problem+json");
        assertThat(UTF_8.decode(response.body().duplicate()).toString())
                .contains("#quota-exceeded", "\"violated-policies\":[\"second\",\"minute\"]");
    }

    @Test
    void aRateOfZeroRefusesEverythingAndPromisesNoTime() {
        Call call = node.send(rate("closed", "0/s").maxWait(Duration.ofHours(1)).build());

        assertThat(call.refused().refusal().retryAfter()).isEmpty();
    }

    @Test
    void aRequestThatOneLimitRefusesCostsNothingAgainstTheOthers() {
        Limit wide = rate("wide", "5/min").build();
        Limit inFlight = slots("in-flight", 5).build();
        Limit narrow = rate("narrow", "1/min").build();

        assertThat(node.send(wide, inFlight, narrow).isAdmitted()).isTrue();
        assertThat(node.send(wide, inFlight, narrow).isRefused()).isTrue();

        assertThat(node.room(wide)).isEqualTo(4);
        assertThat(node.room(inFlight)).isEqualTo(4);
    }

    @Test
    void anEarlierLimitIsRefundedWhenALaterOneRefuses() {
        Limit first = rate("first", "2/min").build();

        Call call = node.send(first).meet(rate("second", "0/min").build());

        assertThat(call.isRefused()).isTrue();
        assertThat(call.headers().get("RateLimit")).contains("\"first\";r=2");
        assertThat(node.room(first)).isEqualTo(2);
    }

    @Test
    void aRefundedSlotIsNotFreedAgainWhenItsRequestEnds() {
        Limit limit = slots("in-flight", 1).build();
        Call refunded = node.send(limit).meet(rate("closed", "0/min").build());
        assertThat(node.room(limit)).isOne();

        refunded.context.end();

        assertThat(node.room(limit)).isZero();
    }

    @Test
    void anEarlierLimitIsRefundedWhenALaterOneLacksItsKey() {
        Limit first = rate("first", "2/min").build();
        Limit second = rate("second", "2/min")
                .key("header:x-key")
                .onMissingKey(Limit.OnMissingKey.DENY)
                .build();
        Call call = node.send(first);

        assertThatThrownBy(() -> call.meet(second)).isInstanceOf(Rejection.class);

        assertThat(call.context.logEntry().refusedBy()).isEqualTo("second");
        assertThat(node.room(first)).isEqualTo(2);
    }

    @Test
    void nothingIsRefundedOnceAnUpstreamHasBeenCalled() {
        Limit first = rate("first", "2/min").build();

        node.send(first).answered(500, Map.of()).meet(rate("fallback", "0/min").build());

        assertThat(node.room(first)).isOne();
    }

    @Test
    void aRequestPaysOnceHoweverOftenItIsRetried() {
        Limit limit = rate("api", "3/min").build();
        Limit inFlight = slots("in-flight", 1).build();
        Call call = node.send(limit, inFlight);

        for (int retry = 0; retry < 5; retry++) {
            assertThat(call.answered(503, Map.of()).meet(limit, inFlight).isAdmitted())
                    .isTrue();
        }

        assertThat(node.room(limit)).isEqualTo(2);
    }

    @Test
    void heldRequestsLeaveInOrderAtTheRate() {
        Limit limit = rate("api", "1/s").maxWait(Duration.ofSeconds(2)).build();
        node.send(limit);
        Call first = node.send(limit);
        Call second = node.send(limit);

        assertThat(node.send(limit).isRefused()).as("its turn is past max-wait").isTrue();
        node.advance(999);
        assertThat(first.isWaiting()).isTrue();
        node.advance(1);
        assertThat(first.isAdmitted()).isTrue();
        assertThat(second.isWaiting()).isTrue();
        node.advance(1000);
        assertThat(second.isAdmitted()).isTrue();
        assertThat(second.context.logEntry().waitMicros()).isEqualTo(2_000_000);
    }

    @Test
    void maxQueueBoundsTheHeldRequestsOfAllKeysButNotThoseThatFitAtOnce() {
        Limit limit =
                rate("api", "1/s").maxWait(Duration.ofMinutes(1)).maxQueue(1).build();
        node.send(limit);
        assertThat(node.send(limit).isWaiting()).isTrue();

        assertThat(node.send(get("/").from("192.0.2.2"), limit).isAdmitted()).isTrue();
        assertThat(node.send(get("/").from("192.0.2.2"), limit).isRefused()).isTrue();
        node.advance(1000);
        assertThat(node.send(limit).isWaiting()).isTrue();
    }

    @Test
    void aWaiterThatHangsUpLeavesItsTurnAndItsPlaceToTheNext() {
        Limit limit =
                rate("api", "1/s").maxWait(Duration.ofMinutes(1)).maxQueue(1).build();
        node.send(limit);
        Call gone = node.send(limit);

        gone.hangUp();
        Call next = node.send(limit);
        node.advance(1000);

        assertThat(next.isAdmitted()).isTrue();
        assertThat(gone.isAdmitted()).isFalse();
    }

    @Test
    void aSlotIsHeldUntilItsRequestEnds() {
        Limit limit = slots("in-flight", 1).build();
        Call holder = node.send(limit).answered(200, Map.of());
        holder.headers();

        assertThat(node.send(limit).refused().refusal().retryAfter()).containsEntry("Retry-After", "1");
        holder.context.end();
        assertThat(node.room(limit)).isOne();
    }

    @Test
    void aFreedSlotGoesToTheFirstWaiterThatIsStillThere() {
        Limit limit = slots("in-flight", 1).maxWait(Duration.ofMinutes(1)).build();
        Call holder = node.send(limit);
        Call gone = node.send(limit);
        Call first = node.send(limit);
        Call second = node.send(limit);

        gone.hangUp();
        holder.context.end();

        assertThat(first.isAdmitted()).isTrue();
        assertThat(second.isWaiting()).isTrue();
    }

    @Test
    void aWaitForASlotEndsAtMaxWaitAndCostsNoRate() {
        Limit inFlight = slots("in-flight", 1).maxWait(Duration.ofMinutes(1)).build();
        Limit daily = rate("daily", "2/day").build();
        node.send(inFlight);
        Call waiter = node.send(daily, inFlight);

        node.advance(50_000);
        assertThat(waiter.isWaiting()).isTrue();
        node.advance(10_000);

        assertThat(waiter.isRefused()).isTrue();
        assertThat(node.room(daily)).isEqualTo(2);
    }

    @Test
    void aRequestThatWaitsForARateHoldsNoSlot() {
        Limit paced = rate("paced", "1/s").maxWait(Duration.ofSeconds(5)).build();
        Limit inFlight = slots("in-flight", 1).build();
        node.send(paced);

        assertThat(node.send(paced, inFlight).isWaiting()).isTrue();
        assertThat(node.room(inFlight)).isOne();
    }

    @Test
    void aCostTakesThatManyUnits() {
        assertThat(node.room(rate("api", "11/min").cost(5).build())).isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"4, 6", "1, 9", "0, 9", "-3, 9", "2.5, 9", "many, 9", "'', 9", ", 9", "10, 0", "999999999999999999, 0"})
    void aReportedCostCountsOnlyIfItIsAWholeNumber(String reported, int left) {
        Limit limit = rate("tokens", "10/min").costHeader("X-Used").build();

        Call call = node.send(limit).answered(200, Collections.singletonMap("X-Used", reported));

        assertThat(call.headers().getInt("X-RateLimit-Remaining")).isEqualTo(left);
        assertThat(node.room(limit)).isEqualTo(left);
    }

    @Test
    void anOverdrawnBucketAdmitsNothingUntilItHasRefilledTheDebt() {
        Limit limit = rate("tokens", "10/10s").costHeader("X-Used").build();
        node.send(limit).answered(200, Map.of("X-Used", "25")).headers();

        node.advance(15_999);
        assertThat(node.room(limit)).isZero();
        node.advance(1);
        assertThat(node.room(limit)).isOne();
    }

    @Test
    void aRetriedRequestPaysOnlyTheLastReportedCost() {
        Limit limit = rate("tokens", "10/min").costHeader("X-Used").build();

        node.send(limit)
                .answered(503, Map.of("X-Used", "5"))
                .meet(limit)
                .answered(200, Map.of("X-Used", "3"))
                .headers();

        assertThat(node.room(limit)).isEqualTo(7);
    }

    @Test
    void aShadowLimitReportsButNeverRefusesOrDelays() {
        List<LimitListener.Result> results = new ArrayList<>();
        Limit limit = rate("trial", "1/s")
                .shadow()
                .maxWait(Duration.ofSeconds(1))
                .listener(recording(results))
                .build();

        for (int i = 0; i < 3; i++) {
            assertThat(node.send(limit).isAdmitted()).isTrue();
        }

        assertThat(results)
                .containsExactly(
                        LimitListener.Result.ADMITTED,
                        LimitListener.Result.ADMITTED,
                        LimitListener.Result.SHADOW_REFUSED);
    }

    @Test
    void aLimitThatHadRoomForARefusedRequestReportsNothing() {
        List<LimitListener.Result> open = new ArrayList<>();
        List<LimitListener.Result> closed = new ArrayList<>();

        node.send(
                rate("open", "1/s").listener(recording(open)).build(),
                rate("closed", "0/s").listener(recording(closed)).build());

        assertThat(open).isEmpty();
        assertThat(closed).containsExactly(LimitListener.Result.REFUSED);
    }

    @Test
    void anAdaptiveCapRefusesBelowMaxAtNoCostAndIsReportedAsTheLimit() {
        Limit capped = slots("in-flight", 100)
                .adaptive(new AdaptiveCap(new AdaptiveCap.Range(2, 2)))
                .build();
        Limit daily = rate("daily", "3/day").build();
        Call first = node.send(capped);
        node.send(capped);

        Call third = node.send(daily, capped);

        assertThat(third.refused().tightest().limit()).isEqualTo(capped);
        assertThat(third.headers().get("X-RateLimit-Limit")).isEqualTo("2");
        assertThat(node.room(daily)).isEqualTo(3);
        first.context.end();
        assertThat(node.room(capped)).isOne();
    }

    @Test
    void aStoreThatCannotAnswerGivesThePlain503WithoutLimitHeaders() {
        CompletableFuture<Void> answer = new CompletableFuture<>();
        Call call = answeringAfter(answer).send(rate("api", "1/s").build());
        assertThat(call.isWaiting()).isTrue();

        answer.completeExceptionally(new IOException("no answer"));

        assertThat(call.refused().isStoreFailure()).isTrue();
        assertThat(call.refused().refusal().toResponse().status()).isEqualTo(503);
        assertThat(call.refused().refusal().retryAfter()).containsEntry("Retry-After", "1");
        assertThat(call.headers().names()).isEmpty();
    }

    @Test
    void whatTheStoreGrantsAfterTheClientHasGoneIsGivenBack() {
        CompletableFuture<Void> answer = new CompletableFuture<>();
        TestNode slow = answeringAfter(answer);
        Limit inFlight = slots("in-flight", 1).build();
        Limit daily = rate("daily", "1/day").build();
        Call gone = slow.send(daily, inFlight);

        gone.hangUp();
        answer.complete(null);

        assertThat(gone.isAdmitted()).isFalse();
        assertThat(slow.room(inFlight)).isOne();
        assertThat(slow.room(daily)).isOne();
    }

    private static TestNode answeringAfter(CompletableFuture<Void> answer) {
        return new TestNode(LimitHeaders.Style.ALL, memory -> new Store() {
            @Override
            public CompletableFuture<Decision> charge(List<Charge> charges) {
                return memory.charge(charges).thenCombine(answer, (decision, now) -> decision);
            }

            @Override
            public void onSlotFreed(Consumer<CounterId> listener) {
                memory.onSlotFreed(listener);
            }
        });
    }

    private static LimitListener recording(List<LimitListener.Result> results) {
        return new LimitListener() {
            @Override
            public void decided(Key key, Result result, long waitMicros) {
                results.add(result);
            }
        };
    }
}
