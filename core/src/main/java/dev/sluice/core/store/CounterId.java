package dev.sluice.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.quota.Quota;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Names one limit's state for one key value, as 114 bits of SHA-256. Whatever a caller sends, a counter is small and
 * unambiguous, and the value cannot be read back from it.
 *
 * @param tag 18 bits that depend on the value alone, so that one caller's counters share a Redis Cluster slot
 * @param limit the same for all counters {@link #under} one limit, or 0 if that is not known. It lets a node account
 *     for each limit, and is no part of the name
 */
public record CounterId(int tag, int high, long low, int limit) implements Comparable<CounterId> {
    /** The scope of a limit that routes and services share. No route has an empty id. */
    public static final String SHARED = "";

    private static final ThreadLocal<MessageDigest> SHA_256 = ThreadLocal.withInitial(CounterId::newDigest);
    private static final Comparator<CounterId> ORDER = Comparator.comparingLong(CounterId::low)
            .thenComparingInt(CounterId::high)
            .thenComparingInt(CounterId::tag);

    public CounterId(int tag, int high, long low) {
        this(tag, high, low, 0);
    }

    /** The counter for these parts taken together; {@code a:b, c} and {@code a, b:c} differ. */
    public static CounterId of(String... parts) {
        MessageDigest digest = SHA_256.get();
        for (String part : parts) {
            digest.update(part.getBytes(UTF_8));
            // UTF-8 never holds this byte, so no part can contain the separator.
            digest.update((byte) 0xFF);
        }
        ByteBuffer hash = ByteBuffer.wrap(digest.digest());
        return new CounterId(hash.getInt() >>> 14, hash.getInt(), hash.getLong());
    }

    /**
     * A limit's identity: all that its counters depend on. It is part of what is stored, and must never change.
     *
     * @param scope the route's id, or {@link #SHARED}
     */
    public static CounterId ofLimit(String scope, String name, String key, Quota quota) {
        return of(scope, name, key, quota.shape());
    }

    /** The inverse of {@link #toHex}. */
    public static CounterId fromHex(String hex) {
        if (!hex.matches("000[0-3]\\p{XDigit}{28}")) {
            throw new IllegalArgumentException("'" + hex + "' is not a key's id");
        }
        return new CounterId(
                HexFormat.fromHexDigits(hex, 0, 8),
                HexFormat.fromHexDigits(hex, 8, 16),
                HexFormat.fromHexDigitsToLong(hex, 16, 32));
    }

    public String toHex() {
        HexFormat hex = HexFormat.of();
        return hex.toHexDigits(tag) + hex.toHexDigits(high) + hex.toHexDigits(low);
    }

    /** This key value's counter under the limit with the given identity. */
    public CounterId under(CounterId identity) {
        return new CounterId(tag, high ^ identity.high, low ^ identity.low, limit ^ identity.high);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CounterId that && low == that.low && high == that.high && tag == that.tag;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(low);
    }

    /** Lets hash maps stay fast even on values that were chosen to collide. */
    @Override
    public int compareTo(CounterId other) {
        return ORDER.compare(this, other);
    }

    private static MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java platform has SHA-256", e);
        }
    }
}
