package dev.sluice.app.forward;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResponseDecoderTest {
    @AutoClose
    private final FakeNetwork network = new FakeNetwork();

    private final ResponseDecoder decoder = new ResponseDecoder(new HttpDecoderConfig());
    private final FakeNetwork.Peer upstream = network.open();

    @BeforeEach
    void addDecoder() {
        upstream.channel.pipeline().addLast(decoder);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET  | 200 OK~Content-Length: 2~~ok                       | <200>ok<end>
            GET  | 200 OK~Transfer-Encoding: chunked~~1~o~1~k~0~A: b~~ | <200>ok<end>
            GET  | 100 Continue~~HTTP/1.1 200 OK~Content-Length: 0~~  | <100><end><200><end>
            HEAD | 103 Hints~~HTTP/1.1 200 OK~Content-Length: 9~~     | <103><end><200><end>
            GET  | 204 No Content~~                                   | <204><end>
            GET  | 304 Not Modified~Content-Length: 9~~               | <304><end>
            """)
    void oneResponseIsReadForARequestWhereverItsBytesAreSplit(String method, String response, String decoded) {
        String bytes = "HTTP/1.1 " + response.replace("~", "\r\n") + FakeOrigin.OK;
        for (int split = 0; split < bytes.length(); split++) {
            decoder.await(HttpMethod.valueOf(method));

            upstream.send(bytes.substring(0, split));
            upstream.send(bytes.substring(split));

            assertThat(output()).as("split at %d", split).isEqualTo(decoded + FakeOrigin.OK);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "HEAD, 200, Content-Length: 9, true", "HEAD, 200, A: b, true", "HEAD, 200, Content-Length: 0, false",
        "GET, 304, Content-Length: 9, true", "GET, 304, Transfer-Encoding: chunked, true",
                "GET, 204, Content-Length: 9, true",
        "GET, 204, A: b, false", "GET, 200, Content-Length: 9, false"
    })
    void itNoticesABodyThatIsAnnouncedButMayNotBeSent(String method, int status, String header, boolean mayFollow) {
        decoder.await(HttpMethod.valueOf(method));

        upstream.send("HTTP/1.1 " + status + " Any\r\n" + header + "\r\n\r\n");

        assertThat(decoder.bodyMayFollow()).isEqualTo(mayFollow);
    }

    @Test
    void itShowsTheFieldsOfAHeadOnlyUntilThatEnds() {
        decoder.await(HttpMethod.GET);

        upstream.send("HTTP/1.1 200 OK\r\nA: 1\r\nB: 2\r\nC");
        assertThat(decoder.unfinishedHead().get("A")).isEqualTo("1");
        upstream.send(": 3\r\n\r\n");
        assertThat(decoder.unfinishedHead().names()).isEmpty();
    }

    /** Bytes that were not decoded stand as they came. */
    private String output() {
        StringBuilder text = new StringBuilder();
        for (Object message = upstream.channel.readInbound();
                message != null;
                message = upstream.channel.readInbound()) {
            if (message instanceof HttpResponse head) {
                text.append('<').append(head.status().code()).append('>');
            } else {
                text.append((message instanceof HttpContent part ? part.content() : (ByteBuf) message)
                        .toString(ISO_8859_1));
            }
            text.append(message instanceof LastHttpContent ? "<end>" : "");
            ReferenceCountUtil.release(message);
        }
        return text.toString();
    }
}
