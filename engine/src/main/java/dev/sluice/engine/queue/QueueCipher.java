package dev.sluice.engine.queue;

import dev.sluice.core.store.CounterId;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.function.FailableSupplier;
import tools.jackson.databind.json.JsonMapper;

/** Encrypts what is stored: a version byte, an IV, then JSON under AES-GCM. Old secrets still open what they sealed. */
public final class QueueCipher {
    private static final byte FORMAT = 1;
    /** Fixed, because every node must derive the same key from the secret. */
    private static final String SALT = "736c756963652d717565756520763121";

    private static final int KEY_ITERATIONS = 600_000;
    private static final int KEY_BITS = 256;
    private static final int TAG_BITS = 128;
    private static final int IV_BYTES = 12;
    private static final int TICKET_BYTES = 16;

    /** The message is for operators. */
    public static final class Unreadable extends Exception {
        Unreadable(String reason) {
            super(reason, null, false, false);
        }
    }

    private final SecureRandom random = seededRandom();
    private final List<SecretKey> keys;
    private final ThreadLocal<Cipher> ciphers =
            ThreadLocal.withInitial(() -> always(() -> Cipher.getInstance("AES/GCM/NoPadding")));
    private final String ticketSecret;
    private final List<String> secretIds;

    /** The first secret seals. Deriving the keys takes a moment. */
    public QueueCipher(List<String> secrets) {
        this.keys = secrets.stream().map(QueueCipher::deriveKey).toList();
        this.ticketSecret = secrets.get(0);
        this.secretIds = secrets.stream()
                .map(secret -> CounterId.of(secret, "id").toHex().substring(20))
                .toList();
    }

    /** Names for the secrets that can be shown, the sealing one first. */
    public List<String> secretIds() {
        return secretIds;
    }

    byte[] seal(Object value) {
        byte[] iv = randomBytes(IV_BYTES);
        byte[] json = JsonMapper.shared().writeValueAsBytes(value);
        byte[] encrypted = always(() -> apply(Cipher.ENCRYPT_MODE, keys.get(0), iv, json));
        return ByteBuffer.allocate(1 + IV_BYTES + encrypted.length)
                .put(FORMAT)
                .put(iv)
                .put(encrypted)
                .array();
    }

    public <T> T open(ByteBuffer sealed, Class<T> type) throws Unreadable {
        if (sealed.remaining() < 1 + IV_BYTES + TAG_BITS / Byte.SIZE || sealed.get(0) != FORMAT) {
            throw new Unreadable("it was stored in a format that this release does not know");
        }
        byte[] iv = new byte[IV_BYTES];
        byte[] encrypted = new byte[sealed.remaining() - 1 - IV_BYTES];
        sealed.get(1, iv).get(1 + IV_BYTES, encrypted);
        return keys.stream()
                .flatMap(key -> decrypt(key, iv, encrypted).stream())
                .findFirst()
                .map(json -> JsonMapper.shared().readValue(json, type))
                .orElseThrow(() -> new Unreadable(
                        "it was sealed with a secret that is neither sluice.queue.secret nor in sluice.queue.old-secrets;"
                                + " if it is another deployment's, give each its own sluice.key-prefix"));
    }

    String randomTicket() {
        return HexFormat.of().formatHex(randomBytes(TICKET_BYTES));
    }

    /** The same for the same parts, and not to be guessed without the secret. */
    String ticketFor(List<String> parts) {
        return CounterId.of(
                        Stream.concat(Stream.of(ticketSecret), parts.stream()).toArray(String[]::new))
                .toHex();
    }

    private Optional<byte[]> decrypt(SecretKey key, byte[] iv, byte[] encrypted) {
        try {
            return Optional.of(apply(Cipher.DECRYPT_MODE, key, iv, encrypted));
        } catch (GeneralSecurityException otherSecret) {
            return Optional.empty();
        }
    }

    private byte[] apply(int mode, SecretKey key, byte[] iv, byte[] input) throws GeneralSecurityException {
        Cipher cipher = ciphers.get();
        cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, iv));
        return cipher.doFinal(input);
    }

    private static SecretKey deriveKey(String secret) {
        PBEKeySpec spec = new PBEKeySpec(secret.toCharArray(), HexFormat.of().parseHex(SALT), KEY_ITERATIONS, KEY_BITS);
        SecretKey derived = always(
                () -> SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(spec));
        return new SecretKeySpec(derived.getEncoded(), "AES");
    }

    private byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Unlike the default, this one reads no file after it has been seeded. */
    private static SecureRandom seededRandom() {
        SecureRandom random = always(() -> SecureRandom.getInstance("DRBG"));
        random.nextBytes(new byte[1]);
        return random;
    }

    /** Every JDK has these algorithms. */
    private static <T> T always(FailableSupplier<T, GeneralSecurityException> step) {
        return Failable.get(step);
    }
}
