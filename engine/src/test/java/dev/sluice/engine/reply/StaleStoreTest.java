package dev.sluice.engine.reply;

import static dev.sluice.engine.fixture.FakeRequest.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.fixture.LimitBuilder;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.request.MemoryBudget;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StaleStoreTest {
    private static final Duration MAX_AGE = Duration.ofMinutes(10);
    private static final String PUBLIC = "Cache-Control: public";

    private final StaleStore store = new StaleStore();

    @Test
    void theLastGoodResponseIsServedWithItsAgeAndCorsHeadersButNoLimitHeaders() {
        keep(get("/a"), "old");
        keep(
                get("/a"),
                "new",
                "Age: 120",
                "Link: <a:b>",
                "Access-Control-Allow-Origin: *",
                "RateLimit: x",
                "X-RateLimit-Limit: 5",
                "Transfer-Encoding: chunked");

        Map<String, List<String>> headers = lookUp(get("/a")).find(MAX_AGE).headers(true);

        assertThat(served(get("/a"))).isEqualTo("new");
        assertThat(headers)
                .containsOnlyKeys("Age", "Link", "Access-Control-Allow-Origin", "Content-Length")
                .containsEntry("Link", List.of("<a:b>"))
                .containsEntry("Content-Length", List.of("3"));
        assertThat(Integer.parseInt(headers.get("Age").get(0))).isBetween(120, 180);
        assertThat(lookUp(get("/a")).find(Duration.ofSeconds(119))).isNull();
    }

    @Test
    void copiesAreKeptByUrlRouteAndKeys() {
        keep(get("/a?page=1"), "one", PUBLIC);
        Key key = LimitBuilder.keyOf("ip").read(get("/"));

        assertThat(served(new FakeRequest("HEAD", "/a?page=1"))).isEqualTo("one");
        assertThat(served(get("/a?page=2"))).isNull();
        assertThat(served(get("http://other.test/a?page=1"))).isNull();
        assertThat(store.lookUp(get("/a?page=1"), "other", List.of()).find(MAX_AGE))
                .isNull();
        assertThat(store.lookUp(get("/a?page=1"), "orders", List.of(key)).find(MAX_AGE))
                .isNull();
    }

    @Test
    void aCopyThatIsNotPublicNeedsTheSameHeadersApartFromHarmlessOnes() {
        keep(get("/a").with("X-Key", "alice").with("User-Agent", "one"), "hers");

        assertThat(served(get("/a").with("x-key", "alice").with("Sec-Fetch-Mode", "cors")))
                .isEqualTo("hers");
        assertThat(served(get("/a").with("X-Key", "bob"))).isNull();
        assertThat(served(get("/a"))).isNull();
    }

    @Test
    void aPublicCopyServesEveryoneAndReplacesItsCallersOwn() {
        keep(get("/a").with("X-Key", "alice"), "hers");
        keep(get("/a").with("X-Key", "alice"), "everyone's", PUBLIC);

        assertThat(served(get("/a").with("X-Key", "alice"))).isEqualTo("everyone's");
        assertThat(served(get("/a").with("X-Key", "bob"))).isEqualTo("everyone's");
    }

    @ParameterizedTest
    @CsvSource({
        "Vary: Accept-Language, Accept-Language",
        "Content-Encoding: gzip, Accept-Encoding",
        "Access-Control-Allow-Origin: http://a.test, Origin"
    })
    void aCopyVariesByWhatItsResponseDependsOn(String responseHeader, String requestHeader) {
        keep(get("/a").with(requestHeader, "one"), "first", PUBLIC, responseHeader);

        assertThat(served(get("/a").with(requestHeader, "one"))).isEqualTo("first");
        assertThat(served(get("/a").with(requestHeader, "two"))).isNull();
    }

    @Test
    void aResponseThatVariesByTheForwardedAddressIsForOneClient() {
        keep(get("/a"), "near you", "Vary: X-Forwarded-For");

        assertThat(served(get("/a"))).isEqualTo("near you");
        assertThat(served(get("/a").from("192.0.2.2"))).isNull();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Set-Cookie: a=b",
                "Vary: Accept, *",
                "Cache-Control: Private",
                "Cache-Control: private=\"X-A\"",
                "Cache-Control: no-store",
                "Cache-Control: public, no-cache",
                "Cache-Control: must-revalidate",
                "Cache-Control: proxy-revalidate",
                "Cache-Control: s-maxage=5",
                "Content-Length: 1048577"
            })
    void aResponseThatForbidsItIsNotKept(String header) {
        assertThat(record(get("/a"), header)).isNull();
    }

    @ParameterizedTest
    @CsvSource({"Authorization, Bearer a, true", "Cookie, a=b, true", "Cache-Control, no-store, false"})
    void theAnswerToCredentialsIsKeptOnlyIfPublicAndToNoStoreNever(String name, String value, boolean keptIfPublic) {
        assertThat(record(get("/a").with(name, value))).isNull();
        assertThat(record(get("/a").with(name, value), PUBLIC) != null).isEqualTo(keptIfPublic);
    }

    @ParameterizedTest
    @CsvSource({
        "PUT, /a, 204, true",
        "POST, http://SHOP.test/a?x, 303, true",
        "PUT, /a, 409, false",
        "PUT, /b, 204, false",
        "PUT, http://other.test/a, 204, false",
        "OPTIONS, /a, 200, false"
    })
    void aSuccessfulWriteToTheSameHostAndPathDropsEveryCopy(String method, String target, int status, boolean drops) {
        keep(get("/a?page=1").with("X-Key", "alice"), "kept");

        store.noteAnswer(new FakeRequest(method, target), method, status);

        assertThat(served(get("/a?page=1").with("X-Key", "alice"))).isEqualTo(drops ? null : "kept");
    }

    @ParameterizedTest
    @CsvSource({"401, true", "403, true", "404, true", "410, true", "429, false", "500, false"})
    void aDenialDropsOnlyTheCopiesThatItsCallerCouldBeGiven(int status, boolean drops) {
        keep(get("/a").with("X-Key", "alice"), "hers");
        keep(get("/a").with("X-Key", "bob"), "his");
        keep(get("/a"), "everyone's", PUBLIC);

        lookUp(get("/a").with("X-Key", "alice")).noteStatus(status);

        assertThat(served(get("/a").with("X-Key", "alice"))).isEqualTo(drops ? null : "hers");
        assertThat(served(get("/a").with("X-Key", "bob"))).isEqualTo("his");
    }

    @Test
    void aSlowResponseDoesNotBringBackWhatWasDroppedMeanwhile() {
        StaleRecorder beforeWrite = record(get("/a"));
        StaleRecorder beforeDenial = record(get("/b"));

        store.noteAnswer(FakeRequest.post("/a"), "POST", 200);
        lookUp(get("/b")).noteStatus(410);
        beforeWrite.finish();
        beforeDenial.finish();

        assertThat(served(get("/a"))).isNull();
        assertThat(served(get("/b"))).isNull();
    }

    @Test
    void aBodyIsKeptUpToOneMegabyteAndItsMemoryIsGivenBack() {
        long before = MemoryBudget.NODE.used();
        String largest = "0123456789abcde".repeat(70_000).substring(0, 1 << 20);

        keep(get("/a"), largest);
        keep(get("/b"), largest + "x");

        assertThat(served(get("/a"))).isEqualTo(largest);
        assertThat(served(get("/b"))).isNull();
        assertThat(MemoryBudget.NODE.used()).isEqualTo(before);
    }

    @Test
    void aBodyThatHasNotEndedIsNotServed() {
        StaleRecorder recorder = record(get("/a"));
        recorder.append(Unpooled.copiedBuffer("half", UTF_8));

        assertThat(served(get("/a"))).isNull();
        recorder.finish();
        assertThat(served(get("/a"))).isEqualTo("half");
    }

    @Test
    void nothingIsKeptWhileTheMemoryBudgetIsSpent() {
        try (MemoryBudget.Reservation others = MemoryBudget.NODE.necessary()) {
            assertThat(others.tryGrow(MemoryBudget.NODE.capacity() / 3 * 2)).isTrue();
            keep(get("/a"), "small");
        }

        assertThat(served(get("/a"))).isNull();
    }

    private StaleStore.Lookup lookUp(FakeRequest request) {
        return store.lookUp(request, "orders", List.of());
    }

    private StaleRecorder record(FakeRequest request, String... headerLines) {
        HttpHeaders headers = new DefaultHttpHeaders();
        Stream.of(headerLines).map(line -> line.split(": ", 2)).forEach(header -> headers.add(header[0], header[1]));
        return StaleRecorder.start(lookUp(request), headers, true, MemoryBudget.NODE::optional);
    }

    private void keep(FakeRequest request, String body, String... headerLines) {
        StaleRecorder recorder = record(request, headerLines);
        recorder.append(Unpooled.copiedBuffer(body, UTF_8));
        recorder.finish();
    }

    private String served(FakeRequest request) {
        StaleCopy copy = lookUp(request).find(MAX_AGE);
        return copy == null
                ? null
                : Unpooled.wrappedBuffer(copy.parts().toArray(byte[][]::new)).toString(UTF_8);
    }
}
