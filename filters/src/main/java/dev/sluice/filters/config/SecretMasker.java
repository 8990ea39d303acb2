package dev.sluice.filters.config;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.core.env.ConfigurableEnvironment;

/**
 * Keeps a configuration's secrets out of messages about it: what placeholders stand for, the credentials in URLs, and
 * the values of passwords, secrets and tokens. Messages come from many libraries, so it works on the finished text.
 */
public final class SecretMasker {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([^${}:]+)");
    private static final Pattern SECRET_KEY = Pattern.compile("(?i).*(password|secrets?|token)(\\[\\d+])?");
    private static final Pattern CREDENTIALS = Pattern.compile("://(.+)@");
    private static final Pattern DELIMITER = Pattern.compile("[\\s,:;/+=@]+");
    private static final String MASK = "***";

    /** A shorter text could be an ordinary word or number of a message. */
    private static final int LONG_CHARS = 8;

    private record Secret(String text, String shownAs, String key, SourceLocation place) {
        boolean isSubjectOf(String line) {
            return line.startsWith(place + ":") || ConfigNode.canonical(line).contains(ConfigNode.canonical(key));
        }
    }

    private final List<Secret> secrets = new ArrayList<>();

    public SecretMasker(ConfigurableEnvironment environment) {
        new RawConfig(environment).forEachValue((key, leaf) -> {
            BiConsumer<String, String> hide =
                    (text, shownAs) -> secrets.add(new Secret(text, shownAs, key, leaf.place()));
            String written = String.valueOf(leaf.value());
            PLACEHOLDER
                    .matcher(written)
                    .results()
                    .map(found -> "${" + found.group(1) + "}")
                    .forEach(placeholder -> hide.accept(resolve(placeholder, environment), placeholder));
            CREDENTIALS.matcher(resolve(written, environment)).results().forEach(found -> {
                hide.accept(found.group(1) + "@", MASK + "@");
                hide.accept(found.group(1).substring(found.group(1).indexOf(':') + 1), MASK);
            });
            if (SECRET_KEY.matcher(key).matches()) {
                hide.accept(written, MASK);
                hide.accept(requireNonNullElse(leaf.place().asWritten(), ""), MASK);
            }
        });
        secrets.removeIf(secret -> secret.text().isBlank() || secret.text().contains("${"));
        secrets.sort(Comparator.comparingInt(secret -> -secret.text().length()));
    }

    public String hideIn(String message) {
        return message.lines().map(this::hideInLine).collect(joining("\n"));
    }

    private String hideInLine(String line) {
        String hidden = line;
        for (Secret secret : secrets) {
            if (secret.text().length() >= LONG_CHARS || secret.text().endsWith("@")) {
                hidden = hidden.replace(secret.text(), secret.shownAs());
            }
        }
        for (Secret secret : secrets) {
            if (secret.isSubjectOf(line)) {
                hidden = hidePieces(secret, hidden);
            }
        }
        return hidden;
    }

    /** Where the value itself is at fault, a parser may have quoted a piece of it, or changed its case. */
    private static String hidePieces(Secret secret, String line) {
        String hidden = line;
        List<String> pieces = new ArrayList<>(List.of(secret.text()));
        DELIMITER.splitAsStream(secret.text()).filter(piece -> !piece.isEmpty()).forEach(pieces::add);
        for (String piece : pieces) {
            // YAML's reading of a number is printed without quotes.
            boolean anywhere = piece.length() >= LONG_CHARS || secret.place().asWritten() != null;
            String quote = anywhere ? "" : "['\"]";
            hidden = hidden.replaceAll(
                    "(?i)(?<=" + quote + ")" + Pattern.quote(piece) + "(?=" + quote + ")",
                    Matcher.quoteReplacement(secret.shownAs()));
        }
        return hidden;
    }

    private static String resolve(String text, ConfigurableEnvironment environment) {
        try {
            return environment.resolvePlaceholders(text);
        } catch (IllegalArgumentException circular) {
            return text;
        }
    }
}
