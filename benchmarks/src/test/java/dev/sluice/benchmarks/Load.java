package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.redis.fixture.Processes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What wrk sends, from one thread.
 *
 * @param refused whether nearly all requests must be refused; otherwise none may be
 * @param tokens a file with a token for each key, or null
 */
record Load(String path, int keys, int connections, int postBytes, List<String> headers, boolean refused, Path tokens)
        implements Work {
    /** The request that every comparison starts from, on the route that every contender has. */
    static final Load USUAL = of("/open/item");

    static Load of(String path) {
        return new Load(path, 10_000, 64, 0, List.of("X-Key: KEY"), false, null);
    }

    Load withKeys(int count) {
        return new Load(path, count, connections, postBytes, headers, refused, tokens);
    }

    Load withConnections(int count) {
        return new Load(path, keys, count, postBytes, headers, refused, tokens);
    }

    Load posting(int bytes) {
        return new Load(path, keys, connections, bytes, headers, refused, tokens);
    }

    Load withHeaders(String... lines) {
        return new Load(
                path,
                keys,
                connections,
                postBytes,
                Stream.concat(headers.stream(), Stream.of(lines)).toList(),
                refused,
                tokens);
    }

    Load withTokens(Path file) {
        return new Load(path, keys, connections, postBytes, List.of("Authorization: KEY"), refused, file);
    }

    Load allRefused() {
        return new Load(path, keys, connections, postBytes, headers, true, tokens);
    }

    /** Each round opens its connections anew. */
    @Override
    public int shortestRoundSeconds() {
        return connections > 1000 ? 8 : Work.super.shortestRoundSeconds();
    }

    @Override
    public long send(String origin, int seconds) {
        List<String> command = new ArrayList<>(List.of(
                "env",
                tokens == null ? "-uTOKENS" : "TOKENS=" + tokens,
                "taskset",
                "-c",
                Cores.EVERYTHING_ELSE,
                "wrk",
                "-t1",
                "-c" + connections,
                "-d" + seconds + "s",
                "--timeout",
                "30s",
                "-s",
                "src/test/resources/load.lua",
                origin + path,
                "--",
                "" + keys,
                "" + postBytes));
        command.addAll(headers);
        String report = Processes.run(command.toArray(String[]::new));
        long requests = number(report, "(\\d+) requests in");
        assertThat(requests).as(report).isPositive();
        assertThat((double) number(report, "Non-2xx or 3xx responses: (\\d+)") / requests)
                .as(report)
                .isBetween(refused ? 0.98 : 0, refused ? 1.0 : 0);
        return requests;
    }

    private static long number(String report, String pattern) {
        Matcher found = Pattern.compile(pattern).matcher(report);
        return found.find() ? Long.parseLong(found.group(1)) : 0;
    }
}
