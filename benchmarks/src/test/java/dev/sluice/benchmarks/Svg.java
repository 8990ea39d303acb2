package dev.sluice.benchmarks;

import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.redis.fixture.Processes;
import java.nio.file.Files;
import java.util.Locale;

/** A picture for the manual. */
final class Svg {
    private final StringBuilder shapes = new StringBuilder();

    void add(String format, Object... values) {
        shapes.append(String.format(Locale.ROOT, format, values)).append('\n');
    }

    void save(String name, int width, int height) {
        String svg =
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='12'>%n<rect width='100%%' height='100%%' fill='#fff'/>%n%s</svg>%n"
                        .formatted(width, height, shapes);
        Processes.unchecked(
                () -> Files.writeString(GatewayProcess.ROOT.resolve("docs").resolve(name), svg));
    }
}
