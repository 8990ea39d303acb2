package dev.sluice.app.simulate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.quota.Period;
import dev.sluice.filters.config.ConfigException;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/** Streams a log's requests in the order of their times. Servers log a request when it ends, so lines come late. */
public final class LogReader {
    private static final long REORDER_MICROS = 300 * Period.SECOND_MICROS;
    private static final int MAX_REORDERED_LINES = 100_000;
    private static final long PROGRESS_NANOS = SECONDS.toNanos(2);
    private static final int BUFFER_BYTES = 1 << 16;

    private final Path file;
    private final PrintStream progress;
    private final Map<String, SimulationReport.Skipped> skipped = new TreeMap<>();
    private long lines;

    public LogReader(Path file, PrintStream progress) {
        if (!Files.isReadable(file) || Files.isDirectory(file)) {
            throw new ConfigException(List.of(file + ": no such file"));
        }
        this.file = file;
        this.progress = progress;
    }

    void forEach(Consumer<LogLine> replay) throws IOException {
        Queue<LogLine> pending = new PriorityQueue<>((a, b) ->
                a.micros() != b.micros() ? Long.compare(a.micros(), b.micros()) : Long.compare(a.number(), b.number()));
        LineParser parser = new LineParser();
        long reportedNanos = System.nanoTime();
        try (BufferedReader text = open()) {
            for (String line = text.readLine(); line != null; line = text.readLine()) {
                LogLine request = parse(parser, line.strip());
                if (request != null) {
                    pending.add(request);
                    while (pending.size() > MAX_REORDERED_LINES
                            || pending.element().micros() < request.micros() - REORDER_MICROS) {
                        replay.accept(pending.remove());
                    }
                }
                if (lines % 8192 == 0 && System.nanoTime() - reportedNanos > PROGRESS_NANOS) {
                    progress.printf(Locale.ROOT, "%,d lines read%n", lines);
                    reportedNanos = System.nanoTime();
                }
            }
        } catch (EOFException cutShort) {
            skip(lines + 1, "the rest of a compressed file that ends early");
        }
        while (!pending.isEmpty()) {
            replay.accept(pending.remove());
        }
        if (lines > 0
                && skipped.values().stream()
                                .mapToLong(SimulationReport.Skipped::lines)
                                .sum()
                        >= lines) {
            throw new ConfigException(
                    List.of(
                            file
                                    + ": no line is a request in the common, combined or Sluice format (a compressed log must end in .gz)"));
        }
    }

    void skip(long line, String reason) {
        skipped.merge(
                reason,
                new SimulationReport.Skipped(reason, 1, line),
                (earlier, one) ->
                        new SimulationReport.Skipped(reason, earlier.lines() + 1, Math.min(earlier.firstLine(), line)));
    }

    long lines() {
        return lines;
    }

    List<SimulationReport.Skipped> skipped() {
        return List.copyOf(skipped.values());
    }

    private @Nullable LogLine parse(LineParser parser, String line) {
        lines++;
        try {
            if (line.isEmpty()) {
                throw new LogLine.Unusable("blank");
            }
            return parser.parse(lines, line);
        } catch (LogLine.Unusable e) {
            skip(lines, String.valueOf(e.getMessage()));
            return null;
        }
    }

    private BufferedReader open() throws IOException {
        InputStream bytes = Files.newInputStream(file);
        InputStream plain = file.toString().endsWith(".gz") ? new GZIPInputStream(bytes, BUFFER_BYTES) : bytes;
        return new BufferedReader(
                new InputStreamReader(
                        BOMInputStream.builder().setInputStream(plain).get(), UTF_8),
                BUFFER_BYTES);
    }
}
