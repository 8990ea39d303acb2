package dev.sluice.engine.queue;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.fixture.LimitBuilder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

class QueueCipherTest {
    // Shared, since each secret takes most of a second to derive.
    private static final QueueCipher OLD = new QueueCipher(List.of("the first secret"));
    private static final QueueCipher ROTATED = new QueueCipher(List.of("the second secret", "the first secret"));

    private final StoredRequest request = StoredRequestsTest.store(
            FakeRequest.post("/orders").with("Authorization", "Bearer token"),
            LimitBuilder.rate("queue", "1/s").enqueue(1).build());

    @Test
    void aSealedRequestShowsNothingAndOpensAsItWas() throws Exception {
        byte[] sealed = OLD.seal(request);

        assertThat(new String(sealed, UTF_8)).doesNotContain("Bearer", "orders");
        assertThat(OLD.seal(request)).isNotEqualTo(sealed);
        assertThat(open(OLD, sealed)).isEqualTo(request);
    }

    @Test
    void anOldSecretStillOpensButNoLongerSeals() throws Exception {
        assertThat(open(ROTATED, OLD.seal(request))).isEqualTo(request);
        assertThatThrownBy(() -> open(OLD, ROTATED.seal(request)))
                .isInstanceOf(QueueCipher.Unreadable.class)
                .hasMessageContaining("sluice.queue.old-secrets");
    }

    @Test
    void anyChangedByteOrLostEndMakesItUnreadable() {
        byte[] sealed = OLD.seal(Map.of("limit", "queue"));
        for (int at = 0; at < sealed.length; at++) {
            byte[] changed = sealed.clone();
            changed[at] ^= 1;
            byte[] cut = Arrays.copyOf(sealed, at);

            assertThatThrownBy(() -> open(OLD, changed)).isInstanceOf(QueueCipher.Unreadable.class);
            assertThatThrownBy(() -> open(OLD, cut)).isInstanceOf(QueueCipher.Unreadable.class);
        }
    }

    @Test
    void aFieldFromALaterReleaseIsSkipped() throws Exception {
        byte[] sealed =
                OLD.seal(JsonMapper.shared().<ObjectNode>valueToTree(request).put("later", 1));

        assertThat(open(OLD, sealed)).isEqualTo(request);
    }

    @Test
    void aDerivedTicketDependsOnItsPartsAndTheSecret() {
        assertThat(OLD.ticketFor(List.of("a", "b")))
                .isEqualTo(OLD.ticketFor(List.of("a", "b")))
                .isNotEqualTo(OLD.ticketFor(List.of("ab")))
                .isNotEqualTo(ROTATED.ticketFor(List.of("a", "b")));
    }

    @Test
    void aSecretHasTheSameIdOnEveryNode() {
        assertThat(ROTATED.secretIds())
                .doesNotHaveDuplicates()
                .hasSize(2)
                .endsWith(OLD.secretIds().get(0));
    }

    private static StoredRequest open(QueueCipher cipher, byte[] sealed) throws QueueCipher.Unreadable {
        return cipher.open(ByteBuffer.wrap(sealed), StoredRequest.class);
    }
}
