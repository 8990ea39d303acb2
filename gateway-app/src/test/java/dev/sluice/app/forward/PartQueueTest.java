package dev.sluice.app.forward;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PartQueueTest {
    private final PartQueue queue = new PartQueue();
    private final StringBuilder taken = new StringBuilder();

    @Test
    void tinyPartsAreJoinedAndLetGoOfTheReadThatTheyCameFrom() {
        ByteBuf read = Unpooled.copiedBuffer("0123456789".repeat(4000), US_ASCII);
        while (read.isReadable()) {
            queue.add(read.readRetainedSlice(1));
        }
        assertThat(queue.bytes()).isEqualTo(40_000);
        int parts = 0;
        while (takeOne()) {
            parts++;
        }
        assertThat(parts).isLessThan(20);
        assertThat(taken).hasToString("0123456789".repeat(4000));
        assertThat(read.release()).isTrue();
    }

    @Test
    void bytesKeepTheirOrderHoweverAddingAndTakingInterleave() {
        Random random = new Random(1);
        StringBuilder added = new StringBuilder();
        for (int i = 0; i < 5000; i++) {
            String text = (i + ",").repeat(random.nextInt(10) == 0 ? 300 : 1);
            added.append(text);
            queue.add(Unpooled.copiedBuffer(text, US_ASCII));
            for (int n = random.nextInt(20) == 0 ? random.nextInt(15) : 0; n > 0; n--) {
                takeOne();
            }
        }
        ByteBuf rest = queue.takeAll();
        assertThat(taken + rest.toString(US_ASCII)).isEqualTo(added.toString());
        rest.release();
    }

    private boolean takeOne() {
        ByteBuf part = queue.poll();
        if (part != null) {
            taken.append(part.toString(US_ASCII));
            part.release();
        }
        return part != null;
    }
}
