package dev.sluice.engine.token;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.crypto.ECDSAVerifier;
import com.nimbusds.jose.crypto.MACVerifier;
import com.nimbusds.jose.crypto.RSASSAVerifier;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.OctetKeyPair;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jwt.SignedJWT;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.Signature;
import java.security.spec.X509EncodedKeySpec;
import java.util.HexFormat;

/** Checks a token's signature against one key. */
final class SignatureCheck {
    /** What precedes the raw key in its X.509 encoding, from RFC 8410. */
    private static final String ED25519_PREFIX = "302a300506032b6570032100";

    private static final String ED448_PREFIX = "3043300506032b6571033a00";

    private SignatureCheck() {}

    static boolean isValid(SignedJWT token, JWK key) {
        try {
            if (key instanceof RSAKey rsa) {
                return token.verify(new RSASSAVerifier(rsa));
            }
            if (key instanceof ECKey curve) {
                return token.verify(new ECDSAVerifier(curve));
            }
            return key instanceof OctetKeyPair edwards
                    ? isValidEdDsa(token, edwards)
                    : token.verify(new MACVerifier(key.toOctetSequenceKey()));
        } catch (JOSEException | GeneralSecurityException unfit) {
            return false;
        }
    }

    /** With the JDK, because Nimbus needs another library for this. */
    private static boolean isValidEdDsa(SignedJWT token, OctetKeyPair key) throws GeneralSecurityException {
        HexFormat hex = HexFormat.of();
        String prefix = Curve.Ed25519.equals(key.getCurve()) ? ED25519_PREFIX : ED448_PREFIX;
        byte[] encoded = hex.parseHex(prefix + hex.formatHex(key.getDecodedX()));
        Signature signature = Signature.getInstance("EdDSA");
        signature.initVerify(KeyFactory.getInstance("EdDSA").generatePublic(new X509EncodedKeySpec(encoded)));
        signature.update(token.getSigningInput());
        return token.getHeader().getCriticalParams() == null
                && signature.verify(token.getSignature().decode());
    }
}
