package dev.sluice.benchmarks;

import static org.awaitility.Awaitility.await;

import dev.sluice.redis.fixture.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

/** Pins processes and reads their use of the machine. A process counts together with its children. */
final class Cores {
    static final String GATEWAY = "0";
    static final String EVERYTHING_ELSE = "1";
    static final String BOTH = "0,1";

    private static final double MICROS_PER_TICK = 1e6 / Long.parseLong(Processes.run("getconf", "CLK_TCK"));

    private Cores() {}

    static void pin(ProcessHandle process, String cores) {
        // A thread that ends meanwhile makes taskset fail, with the others pinned or not, so it is tried again.
        family(process)
                .forEach(member -> await().pollDelay(Duration.ZERO)
                        .untilAsserted(() -> Processes.run("taskset", "-a", "-c", "-p", cores, "" + member.pid())));
    }

    static double cpuMicros(ProcessHandle process) {
        return family(process).mapToDouble(Cores::ownCpuMicros).sum();
    }

    /** Without its children. */
    static double ownCpuMicros(ProcessHandle process) {
        String[] fields = proc(process, "stat").replaceFirst(".*\\) ", "").split(" ");
        return (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) * MICROS_PER_TICK;
    }

    static long residentMegabytes(ProcessHandle process) {
        return family(process).mapToLong(member -> kilobytes(member, "VmRSS")).sum() / 1024;
    }

    /** Since its start, without its children. */
    static long peakResidentMegabytes(ProcessHandle process) {
        return kilobytes(process, "VmHWM") / 1024;
    }

    private static long kilobytes(ProcessHandle process, String field) {
        return Long.parseLong(proc(process, "status").replaceFirst("(?s).*" + field + ":\\s*(\\d+).*", "$1"));
    }

    private static Stream<ProcessHandle> family(ProcessHandle process) {
        return Stream.concat(Stream.of(process), process.descendants());
    }

    private static String proc(ProcessHandle process, String file) {
        return Processes.unchecked(() -> Files.readString(Path.of("/proc", "" + process.pid(), file)));
    }
}
