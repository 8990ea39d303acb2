package dev.sluice.engine.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.text.Normalizer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** How common servers read a path or a host that is not spelt plainly. The request itself is never changed. */
public final class PathSpellings {
    private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})++|%[uU](\\p{XDigit}{4})");

    /** IIS and Node take a backslash for a slash. */
    private static final Pattern SEPARATOR = Pattern.compile("[/\\\\]");

    /** Behind a proxy that decodes the path, it ends at one of these. */
    private static final String PATH_ENDS = "?#\0";

    /** ASP.NET takes {@code /(S(id))/login} for {@code /login}. */
    private static final Pattern SESSION_SEGMENT = Pattern.compile("\\([A-Z]\\(.*\\)\\)");

    private PathSpellings() {}

    /** Whether all servers read this path alike, except that some ignore its case. */
    public static boolean isPlainButForCase(String path) {
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            boolean endsSegment = i + 1 == path.length() || path.charAt(i + 1) == '/';
            if (c <= ' ' || c > '~' || "%;\\(?#".indexOf(c) >= 0 || (endsSegment && (c == '.' || c == '/'))) {
                return false;
            }
        }
        return true;
    }

    /** Whether all servers read this path alike. */
    public static boolean isPlain(String path) {
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            // Most characters pass the first test alone.
            if ((c < 'a' || c > 'z') && !isPlainSign(path, i)) {
                return false;
            }
        }
        return true;
    }

    /**
     * The decoded segments that servers could make of a raw path: with and without encoded slashes as separators,
     * decoded once and twice, cut at a delimiter or not, and each of these {@linkplain #cleaned cleaned} or not.
     */
    public static Set<List<String>> readings(String rawPath) {
        String once = decode(rawPath);
        String twice = decode(once);
        Set<List<String>> readings = new LinkedHashSet<>();
        for (List<String> segments : List.of(
                Arrays.stream(rawPath.split("/")).map(PathSpellings::decode).toList(),
                List.of(once.split("/")),
                List.of(SEPARATOR.split(once)),
                List.of(SEPARATOR.split(twice)),
                List.of(SEPARATOR.split(before(twice, PATH_ENDS))),
                List.of(SEPARATOR.split(before(twice, PATH_ENDS + ";"))))) {
            readings.add(segments.stream().filter(each -> !each.isEmpty()).toList());
            readings.add(cleaned(segments));
        }
        return readings;
    }

    /** One text for all the spellings of a decoded path, or of a part of one. It keeps the case. */
    public static String ofPath(String path) {
        if (isPlainButForCase(path)) {
            return path;
        }
        List<String> segments = cleaned(List.of(SEPARATOR.split(before(decode(path), PATH_ENDS))));
        String folded = (path.startsWith("/") ? "/" : "") + String.join("/", segments);
        return folded.isEmpty() ? path : folded;
    }

    /** The name in a {@code Host} header, without port, case or a final dot; of a list, the first. */
    public static String ofHost(String header) {
        String host = before(header, ",");
        host = host.substring(host.lastIndexOf('@') + 1).strip();
        host = host.startsWith("[") ? host.substring(0, host.indexOf(']') + 1) : before(host, ":");
        return StringUtils.stripEnd(host, ".").toLowerCase(Locale.ROOT);
    }

    private static boolean isPlainSign(String path, int index) {
        char c = path.charAt(index);
        return c == '.'
                ? index + 1 < path.length() && path.charAt(index + 1) != '/'
                : (c >= '0' && c <= '9') || "/-_~:@,=+".indexOf(c) >= 0;
    }

    /** Without parameters (Tomcat), blanks and final dots (IIS), look-alike letters, or dot segments. */
    private static List<String> cleaned(List<String> segments) {
        Deque<String> kept = new ArrayDeque<>();
        for (String segment : segments) {
            String name = Normalizer.normalize(before(segment, ";"), Normalizer.Form.NFKC)
                    .replace('\u0131', 'i')
                    .replace('\u0130', 'i');
            String trimmed = trim(name);
            if (name.equals("..")) {
                kept.pollLast();
            } else if (!trimmed.isEmpty() && !SESSION_SEGMENT.matcher(trimmed).matches()) {
                kept.add(trimmed);
            }
        }
        return List.copyOf(kept);
    }

    private static String trim(String name) {
        int start = 0;
        int end = name.length();
        while (end > 0 && (name.charAt(end - 1) == '.' || isBlank(name.charAt(end - 1)))) {
            end--;
        }
        while (start < end && isBlank(name.charAt(start))) {
            start++;
        }
        return name.substring(start, end);
    }

    /** A byte that is not UTF-8, such as a Latin-1 space, has been decoded to U+FFFD. */
    private static boolean isBlank(char c) {
        return c == ' ' || Character.isISOControl(c) || c == '\uFEFF' || c == '\uFFFD';
    }

    private static String before(String text, String delimiters) {
        int end = StringUtils.indexOfAny(text, delimiters);
        return end < 0 ? text : text.substring(0, end);
    }

    /** Leaves a broken escape as it is. {@code %uXXXX} is IIS's. */
    private static String decode(String text) {
        return text.indexOf('%') < 0
                ? text
                : ESCAPES.matcher(text)
                        .replaceAll(escape -> Matcher.quoteReplacement(
                                escape.group(1) == null
                                        ? URLDecoder.decode(escape.group(), UTF_8)
                                        : Character.toString(Integer.parseInt(escape.group(1), 16))));
    }
}
