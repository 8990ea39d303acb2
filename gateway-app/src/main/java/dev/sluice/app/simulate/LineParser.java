package dev.sluice.app.simulate;

import dev.sluice.app.simulate.LogLine.Unusable;
import dev.sluice.core.store.CounterId;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.springframework.util.StringUtils;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads the common and combined formats, with or without a leading virtual host, and Sluice's own. */
final class LineParser {
    private static final String DAMAGED = "not in a known log format";
    private static final DateTimeFormatter TIME = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .appendPattern("d/MMM/uuuu:HH:mm:ss")
            .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
            .appendPattern(" xx")
            .toFormatter(Locale.ENGLISH);

    private String lastTime = "";
    private long lastMicros;

    LogLine parse(long number, String line) throws Unusable {
        return line.startsWith("{") ? parseJson(number, line) : parseText(number, line);
    }

    private LogLine parseText(long number, String line) throws Unusable {
        int timeStart = line.indexOf(" [");
        int timeEnd = line.indexOf("] \"", timeStart + 1);
        int requestEnd = timeEnd < 0 ? -1 : closingQuote(line, timeEnd + 3);
        String[] who =
                timeStart < 0 ? new String[0] : StringUtils.tokenizeToStringArray(line.substring(0, timeStart), " ");
        if (requestEnd < 0 || who.length < 3) {
            throw new Unusable(DAMAGED);
        }
        long micros = micros(line.substring(timeStart + 2, timeEnd));
        String[] request = line.substring(timeEnd + 3, requestEnd).split(" ", -1);
        if (request.length < 2 || request.length > 3 || !isMethod(request[0])) {
            throw new Unusable("no HTTP request, such as a timeout or a TLS handshake");
        }
        Map<String, String> headers = headers(line, requestEnd + 1);
        // In "host client - user" the second field is an address; in "client - user name" it is a dash.
        int client = who.length > 3 && !who[1].equals("-") ? 1 : 0;
        if (client == 1) {
            headers.put("host", who[0]);
        }
        String user = String.join(" ", Arrays.asList(who).subList(client + 2, who.length));
        return new LogLine(
                number, micros, who[client], user.equals("-") ? null : user, request[0], request[1], headers, null);
    }

    private static Map<String, String> headers(String line, int from) {
        Map<String, String> headers = new HashMap<>(4);
        int at = from;
        for (String name : List.of("referer", "user-agent")) {
            int open = line.indexOf('"', at);
            int close = open < 0 ? -1 : closingQuote(line, open + 1);
            if (close < 0) {
                break;
            }
            String value = line.substring(open + 1, close);
            headers.put(name, value.equals("-") ? "" : value);
            at = close + 1;
        }
        return headers;
    }

    private static LogLine parseJson(long number, String line) throws Unusable {
        try {
            JsonNode json = JsonMapper.shared().readTree(line);
            Map<String, CounterId> keys = new HashMap<>(4);
            json.path("keys")
                    .forEachEntry((expression, hash) -> keys.put(expression, CounterId.fromHex(hash.asString())));
            return new LogLine(
                    number,
                    ChronoUnit.MICROS.between(
                            Instant.EPOCH, Instant.parse(json.required("time").asString())),
                    json.required("client").asString(),
                    null,
                    json.required("method").asString(),
                    json.required("path").asString(),
                    Map.of("host", json.required("host").asString()),
                    keys);
        } catch (JacksonException | DateTimeException | IllegalArgumentException e) {
            throw new Unusable(DAMAGED);
        }
    }

    /** Neighbouring lines mostly share their second. */
    private long micros(String time) throws Unusable {
        if (!time.equals(lastTime) || time.isEmpty()) {
            try {
                lastMicros = ChronoUnit.MICROS.between(
                        Instant.EPOCH,
                        OffsetDateTime.parse(
                                time, time.indexOf('/') > 0 ? TIME : DateTimeFormatter.ISO_OFFSET_DATE_TIME));
                lastTime = time;
            } catch (DateTimeException | ArithmeticException e) {
                throw new Unusable("an unreadable time");
            }
        }
        return lastMicros;
    }

    private static boolean isMethod(String word) {
        return !word.isEmpty() && word.chars().allMatch(c -> Character.isLetter(c) || c == '-' || c == '_');
    }

    private static int closingQuote(String line, int from) {
        int quote = line.indexOf('"', from);
        while (quote > 0 && isEscaped(line, quote)) {
            quote = line.indexOf('"', quote + 1);
        }
        return quote;
    }

    private static boolean isEscaped(String line, int at) {
        int first = at;
        while (line.charAt(first - 1) == '\\') {
            first--;
        }
        return (at - first) % 2 == 1;
    }
}
