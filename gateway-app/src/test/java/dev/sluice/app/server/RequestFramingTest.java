package dev.sluice.app.server;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RequestFramingTest {
    private final RequestFraming framing = new RequestFraming(3);

    private List<String> pieces(String text) {
        ByteBuf bytes = Unpooled.copiedBuffer(text, US_ASCII);
        List<String> pieces = new ArrayList<>();
        while (bytes.isReadable() && !framing.hasTooManyFields()) {
            pieces.add(
                    bytes.readCharSequence(framing.nextPiece(bytes), US_ASCII).toString());
        }
        return pieces;
    }

    @Test
    void aHeadEndsAtTheFirstBlankLineAfterItsRequestLine() {
        assertThat(pieces("\r\nGET / HTTP/1.1\r\na:b\r\n\r\nGET"))
                .containsExactly("\r\nGET / HTTP/1.1\r\na:b\r\n\r\n", "GET");
    }

    @Test
    void fieldsAreCountedHoweverTheBytesArrive() {
        "GET / HTTP/1.1\r\na:b\r\na:b\r\na:b\r\na:b\r".chars().forEach(next -> pieces(Character.toString(next)));
        assertThat(framing.hasTooManyFields()).isFalse();
        pieces("\n");
        assertThat(framing.hasTooManyFields()).isTrue();
    }

    @Test
    void theLinesOfABodyAreNoFields() {
        String body = "a:b\r\n".repeat(2000);
        framing.expectBody(body.length(), false);
        assertThat(pieces(body + "GET")).extracting(String::length).containsExactly(8192, 1808, 3);
    }

    @Test
    void chunksAreTakenOneByOneAndOnlyTrailersAreCounted() {
        String data = "a:b\r\n".repeat(5) + "!\r\n";
        framing.expectBody(0, true);
        assertThat(pieces("01A;name=ff\r\n" + data + "0\r\na:b\r\na:b\r\na:b\r\n"))
                .containsExactly("01A;name=ff\r\n", data, "0\r\n", "a:b\r\na:b\r\na:b\r\n");
        assertThat(framing.hasTooManyFields()).isFalse();
        pieces("a:b\r\n");
        assertThat(framing.hasTooManyFields()).isTrue();
    }
}
