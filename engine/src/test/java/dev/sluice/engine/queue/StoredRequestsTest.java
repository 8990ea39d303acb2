package dev.sluice.engine.queue;

import static dev.sluice.engine.fixture.FakeRequest.post;
import static dev.sluice.engine.fixture.LimitBuilder.rate;
import static dev.sluice.engine.fixture.LimitBuilder.slots;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoredRequestsTest {
    private final Limit queue = rate("queue", "1/s")
            .key("header:x-key")
            .plan("pro", "9/s")
            .enqueue(3)
            .build();
    private final FakeRequest request =
            post("/orders?a=%2F").throughTrustedProxy().with("X-Key", "alice").with("X-Plan", "pro");

    @Test
    void aRequestIsStoredWithItsClientAndItsQueue() {
        StoredRequest stored = store(request, queue);

        assertThat(stored)
                .extracting("limit", "method", "uri", "peer", "peerIsTrusted", "client", "parallel", "original")
                .containsExactly(
                        "queue", "POST", "http://shop.test/orders?a=%2F", "10.0.0.1", true, "192.0.2.1", 3, null);
        assertThat(stored.headers()).isEqualTo(request.allHeaders());
    }

    @Test
    void aDeliveryIsChargedByTheKeyAndPlanThatItHadWhenItWasStored() {
        LimitCheck check = StoredRequests.check(queue, store(request, queue), post("/orders"));

        assertThat(check.charge()).isEqualTo(queue.check(request, List.of()).charge());
        assertThat(check.rule().quota().count()).isEqualTo(9);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/?a=1&b=2", "/?a=1", "/?b=2", "/", "/?a=192.0.2.1"})
    void missingPartsGiveTheSameCounterAtDelivery(String target) {
        Limit joined = rate("queue", "1/s").key("query:a+ip+query:b").enqueue(1).build();

        assertThat(StoredRequests.check(joined, store(post(target), joined), post("/"))
                        .counter())
                .isEqualTo(joined.check(post(target), List.of()).counter());
    }

    @Test
    void aLimitOnAnotherKeyWasPaidAtOnceUnlessItProtectsTheUpstream() {
        Limit byAddress = rate("address", "1/s").build();
        Limit sameKey = rate("same", "1/s").key("header:x-key").build();
        Limit route = rate("route", "1/s").key("route").build();
        Limit inFlight = slots("in-flight", 1).build();
        Limit tokens = rate("tokens", "1/s").costHeader("X-Used").build();
        StoredRequest stored = store(request, queue, byAddress, sameKey, route, inFlight, tokens);

        assertThat(Stream.of(byAddress, sameKey, route, inFlight, tokens)
                        .filter(limit -> StoredRequests.check(limit, stored, request) != null))
                .containsExactly(sameKey, route, inFlight, tokens);
    }

    @Test
    void aLimitAddedLaterMayPaceADeliveryButNeverRejectsIt() {
        StoredRequest stored = store(request, queue);
        Limit demanding = slots("new", 1)
                .key("query:id")
                .onMissingKey(Limit.OnMissingKey.DENY)
                .build();

        assertThat(StoredRequests.check(slots("new", 1).build(), stored, request))
                .isNotNull();
        assertThat(StoredRequests.check(rate("new", "0/s").build(), stored, request))
                .isNull();
        assertThat(StoredRequests.check(demanding, stored, request)).isNull();
    }

    @Test
    void aLimitWhoseKeyHasChangedReadsTheRequestAnew() {
        Limit changed = rate("queue", "1/s").key("query:a").enqueue(1).build();

        assertThat(StoredRequests.check(changed, store(request, queue), request)
                        .key()
                        .values())
                .containsExactly("/");
    }

    @Test
    void whatFiltersHaveChangedCanBeUndoneUnlessItIsTheBody() {
        FakeRequest arrived = post("/api/orders").with("Content-Length", "4");

        StoredRequest undone = filtered(
                        arrived, post("/orders").with("Content-Length", "4").with("X-Added", "1"))
                .asArrived();

        assertThat(undone.uri()).isEqualTo("http://shop.test/api/orders");
        assertThat(undone.headers()).containsOnlyKeys("Content-Length");
        assertThat(undone.applied()).isEmpty();
        assertThat(filtered(arrived, post("/orders").with("Content-Length", "9"))
                        .asArrived()
                        .applied())
                .containsExactly("a filter");
    }

    private StoredRequest filtered(FakeRequest arrived, FakeRequest changed) {
        return StoredRequests.of(
                changed,
                arrived,
                queue,
                EnqueueLimits.of(List.of(queue), queue, List.of("a filter"), false),
                false,
                UTF_8.encode("body"));
    }

    /** The first limit is the queue's. */
    static StoredRequest store(FakeRequest request, Limit... limits) {
        return StoredRequests.of(
                request,
                request,
                limits[0],
                EnqueueLimits.of(List.of(limits), limits[0], List.of(), false),
                false,
                UTF_8.encode("body"));
    }
}
