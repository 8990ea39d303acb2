package dev.sluice.engine.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.net.URI;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestPathsTest {
    @ParameterizedTest
    @CsvSource({
        "/a/./b, /a/b",
        "/a/../b, /b",
        "/a/%2e%2E/b, /b",
        "/a/.%2e, /",
        "/../../a, /a",
        "//a///b//, /a/b/",
        "/a/b/.., /a/",
        "/a/., /a/",
        "'', /"
    })
    void dotSegmentsAreResolvedAndSlashesMerged(String sent, String routed) {
        assertThat(RequestPaths.normalize(sent)).isEqualTo(routed);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/A%2fb/%7Ec", "/a;v=1/b", "/.well-known/x", "/a/.../b", "/a/..b", "/a%2Eb", "/a/;x", "/a/"})
    void everyOtherByteIsKept(String path) {
        assertThat(RequestPaths.normalize(path)).isEqualTo(path);
    }

    @Test
    void theQueryIsKeptByteForByte() {
        assertThat(RequestPaths.normalize(URI.create("http://shop.test/a/../b?x=/../%2e&y=+")))
                .hasToString("http://shop.test/b?x=/../%2e&y=+");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/a/..;/b",
                "/a/.;x/b",
                "/a/..%3B/b",
                "/a/..%2Fb",
                "/a%2f../b",
                "/a/%2e%2e%5Cb",
                "/a%5c.",
                "/;x/b"
            })
    void aHiddenSegmentGets400(String path) {
        assertThatThrownBy(() -> RequestPaths.normalize(path))
                .isInstanceOfSatisfying(
                        Rejection.class,
                        rejection -> assertThat(rejection.status().code()).isEqualTo(400));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/files/..", "/files/../x", "/files/%2E./x", "/files%2f..%2fx", "/files/..;/x", "/files/./x"})
    void aDotSegmentThatARewriteHasMadeIsRejected(String path) {
        assertThatThrownBy(() -> RequestPaths.requireNoDotSegment(path)).isInstanceOf(Rejection.class);
    }

    @Test
    void aPathThatIsAcceptedHasNoDotSegmentLeftAndStaysAsItIs() {
        List<String> pieces = List.of("/", "/", "/", ".", "..", "%2e", "%2F", "%5c", ";", "%3b", "a");
        Random random = new Random(1);
        int accepted = 0;
        for (int i = 0; i < 5000; i++) {
            String sent =
                    "/" + random.ints(6, 0, pieces.size()).mapToObj(pieces::get).collect(Collectors.joining());
            if (catchThrowable(() -> RequestPaths.normalize(sent)) instanceof Rejection) {
                continue;
            }
            String routed = RequestPaths.normalize(sent);
            assertThatCode(() -> RequestPaths.requireNoDotSegment(routed))
                    .as(sent)
                    .doesNotThrowAnyException();
            assertThat(RequestPaths.normalize(routed))
                    .as(sent)
                    .isEqualTo(routed)
                    .doesNotContain("//");
            accepted++;
        }
        assertThat(accepted).isGreaterThan(1000);
    }
}
