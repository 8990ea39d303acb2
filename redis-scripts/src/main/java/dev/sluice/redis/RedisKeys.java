package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.store.CounterId;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.codec.CRC16;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;

/**
 * Builds every Redis key: {@code prefix:1:{tag}digest}, where 1 is the format's version. Under the default prefix a
 * key is 30 bytes, the most that fits Redis's 32-byte allocation.
 */
final class RedisKeys {
    static final int TAGS = 1 << 18;

    private static final byte[] DIGITS =
            "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_".getBytes(US_ASCII);
    private static final int TAG_DIGITS = 3;
    private static final int DIGEST_BYTES = 12;
    private static final int DIGEST_DIGITS = 16;

    private final byte[] prefix;
    private final byte[] freedChannel;

    RedisKeys(String namespace) {
        this.prefix = (namespace + ":1:{").getBytes(UTF_8);
        this.freedChannel = (namespace + ":1:freed").getBytes(UTF_8);
    }

    byte[] of(CounterId counter) {
        byte[] key = Arrays.copyOf(prefix, prefix.length + TAG_DIGITS + 1 + DIGEST_DIGITS);
        int at = write(counter.tag(), TAG_DIGITS, key, prefix.length);
        key[at++] = '}';
        at = write(((long) counter.high() << 16) | (counter.low() >>> 48), DIGEST_DIGITS / 2, key, at);
        write(counter.low(), DIGEST_DIGITS / 2, key, at);
        return key;
    }

    /** The cluster slot of all keys with this tag. */
    static int slot(int tag) {
        byte[] digits = new byte[TAG_DIGITS];
        write(tag, TAG_DIGITS, digits, 0);
        return CRC16.crc16(digits) % SlotHash.SLOT_COUNT;
    }

    /** The inverse of {@link #of}. */
    CounterId counter(byte[] key) {
        String text = new String(key, prefix.length, key.length - prefix.length, US_ASCII);
        // Leading zero digits make whole bytes of the tag's 18 bits.
        ByteBuffer bits = ByteBuffer.wrap(Base64.getUrlDecoder().decode("AAAAA" + text.replace("}", "")));
        bits.position(bits.limit() - DIGEST_BYTES - Integer.BYTES);
        return new CounterId(bits.getInt(), bits.getInt(), bits.getLong());
    }

    byte[] freedChannel() {
        return freedChannel;
    }

    /** Writes the lowest bits as Base64 digits, and returns the next position. */
    private static int write(long bits, int digits, byte[] key, int at) {
        for (int i = 0; i < digits; i++) {
            key[at + i] = DIGITS[(int) (bits >>> (6 * (digits - 1 - i))) & 63];
        }
        return at + digits;
    }
}
