package dev.sluice.engine.request;

import io.netty.util.AsciiString;

/** Compares header names as CGI, WSGI, Rack and PHP do, for which {@code X_Tenant} is {@code X-Tenant}. */
public final class HeaderNames {

    private HeaderNames() {}

    /** Whether the names differ at most in case and in their choice of punctuation. */
    public static boolean alike(CharSequence one, CharSequence other) {
        return one.length() == other.length() && startsLike(one, other);
    }

    /** Whether the name holds anything but letters, digits and dashes. */
    public static boolean isUnusual(CharSequence name) {
        for (int i = 0; i < name.length(); i++) {
            if (name.charAt(i) != '-' && !isAlphanumeric(name.charAt(i))) {
                return true;
            }
        }
        return false;
    }

    /** The name with a dash for each other punctuation mark. */
    public static String usual(String name) {
        StringBuilder usual = new StringBuilder(name.length());
        name.chars().forEach(c -> usual.append(fold((char) c)));
        return usual.toString();
    }

    static boolean startsLike(CharSequence name, CharSequence prefix) {
        if (name.length() < prefix.length()) {
            return false;
        }
        for (int i = 0; i < prefix.length(); i++) {
            if (fold(name.charAt(i)) != fold(prefix.charAt(i))) {
                return false;
            }
        }
        return true;
    }

    private static char fold(char c) {
        return isAlphanumeric(c) ? AsciiString.toLowerCase(c) : '-';
    }

    private static boolean isAlphanumeric(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    }
}
