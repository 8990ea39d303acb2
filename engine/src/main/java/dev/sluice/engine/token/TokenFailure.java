package dev.sluice.engine.token;

/** Why a token was not believed. */
public enum TokenFailure {
    MALFORMED,
    /** Unsigned, or signed in a way that the configured keys cannot check. */
    ALGORITHM,
    NO_EXPIRY,
    EXPIRED,
    NOT_YET_VALID,
    ISSUER,
    AUDIENCE,
    UNKNOWN_KEY,
    /** Its key is unknown, and the key set cannot be used just now. */
    KEY_SET,
    SIGNATURE,
    /** Too many tokens were waiting to be verified. */
    OVERLOAD
}
