package dev.sluice.filters.queue;

import dev.sluice.core.store.CounterId;
import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.security.crypto.encrypt.AesGcmBytesEncryptor;
import org.springframework.security.crypto.encrypt.BytesEncryptor;
import org.springframework.security.crypto.keygen.BytesKeyGenerator;
import tools.jackson.databind.json.JsonMapper;

/** Encrypts what is stored: a version byte, then JSON under AES-GCM. Old secrets still open what they sealed. */
final class QueueCipher {
    private static final byte FORMAT = 1;
    /** Fixed, because every node must derive the same key from the secret. */
    private static final String SALT = "736c756963652d717565756520763121";

    private static final int IV_BYTES = 12;
    private static final int TICKET_BYTES = 16;

    /** The message is for operators. */
    static final class Unreadable extends Exception {
        Unreadable(String reason) {
            super(reason, null, false, false);
        }
    }

    private final SecureRandom random = seededRandom();
    private final List<BytesEncryptor> encryptors;
    private final String ticketSecret;
    private final List<String> secretIds;

    /** The first secret seals. Deriving the keys takes a moment. */
    QueueCipher(List<String> secrets) {
        BytesKeyGenerator ivs = new BytesKeyGenerator() {
            @Override
            public int getKeyLength() {
                return IV_BYTES;
            }

            @Override
            public byte[] generateKey() {
                return randomBytes(IV_BYTES);
            }
        };
        this.encryptors = secrets.stream()
                .<BytesEncryptor>map(secret -> AesGcmBytesEncryptor.withPassword(secret, SALT)
                        .ivGenerator(ivs)
                        .build())
                .toList();
        this.ticketSecret = secrets.get(0);
        this.secretIds = secrets.stream()
                .map(secret -> CounterId.of(secret, "id").toHex().substring(20))
                .toList();
    }

    /** Names for the secrets that can be shown, the sealing one first. */
    List<String> secretIds() {
        return secretIds;
    }

    byte[] seal(Object value) {
        byte[] encrypted = encryptors.get(0).encrypt(JsonMapper.shared().writeValueAsBytes(value));
        byte[] sealed = new byte[1 + encrypted.length];
        ByteBuffer.wrap(sealed).put(FORMAT).put(encrypted);
        return sealed;
    }

    <T> T open(ByteBuffer sealed, Class<T> type) throws Unreadable {
        if (!sealed.hasRemaining() || sealed.get(0) != FORMAT) {
            throw new Unreadable("it was stored in a format that this release does not know");
        }
        byte[] encrypted = new byte[sealed.remaining() - 1];
        sealed.get(1, encrypted);
        return encryptors.stream()
                .flatMap(encryptor -> decrypt(encryptor, encrypted).stream())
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
        return CounterId.of(Stream.concat(Stream.of(ticketSecret), parts.stream()).toArray(String[]::new))
                .toHex();
    }

    private static Optional<byte[]> decrypt(BytesEncryptor encryptor, byte[] encrypted) {
        try {
            return Optional.of(encryptor.decrypt(encrypted));
        } catch (IllegalStateException | IllegalArgumentException otherSecret) {
            return Optional.empty();
        }
    }

    private byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Unlike the default, this one reads no file after it has been seeded. */
    private static SecureRandom seededRandom() {
        try {
            SecureRandom random = SecureRandom.getInstance("DRBG");
            random.nextBytes(new byte[1]);
            return random;
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has DRBG", e);
        }
    }
}
