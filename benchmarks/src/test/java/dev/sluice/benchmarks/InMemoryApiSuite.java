package dev.sluice.benchmarks;

import dev.sluice.redis.fixture.Processes;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The Java API in memory, beside Guava and Bucket4j. */
final class InMemoryApiSuite {
    private InMemoryApiSuite() {}

    static void run() {
        Table table = new Table("A permit in memory", "limiter", "keys", "threads", "ns", "± ns");
        for (int threads : new int[] {1, 2}) {
            Runner jmh = new Runner(new OptionsBuilder()
                    .include(InMemoryLimiters.class.getName())
                    .threads(threads)
                    .verbosity(VerboseMode.SILENT)
                    .shouldFailOnError(true)
                    .build());
            for (RunResult result : Processes.unchecked(jmh::run)) {
                table.row(
                        result.getPrimaryResult().getLabel(),
                        result.getParams().getParam("keys"),
                        threads,
                        result.getPrimaryResult().getScore(),
                        result.getPrimaryResult().getScoreError());
            }
        }
    }
}
