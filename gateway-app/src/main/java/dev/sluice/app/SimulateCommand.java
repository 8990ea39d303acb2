package dev.sluice.app;

import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.simulate.LogReader;
import dev.sluice.app.simulate.Simulation;
import dev.sluice.app.simulate.SimulationReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "simulate",
        customSynopsis = "sluice simulate FILE ACCESS_LOG [--json] [--property=value...]",
        description = "Replays a common, combined or Sluice access log, plain or .gz, through FILE's limits.")
final class SimulateCommand implements Callable<Integer> {
    @Mixin
    private final ConfigOptions options = new ConfigOptions();

    @Option(names = "--json", description = "Print the report as JSON.")
    private boolean json;

    @Override
    public Integer call() throws IOException {
        List<Path> files = options.files("FILE", "ACCESS_LOG");
        LogReader log = new LogReader(files.get(1), System.err);
        OfflineGateway config = new OfflineGateway(options.config(files.get(0)));
        SimulationReport report =
                new Simulation(config.routes(), config.settings().clients().ipv6Prefix()).replay(log);
        System.out.println(json ? report.toJson() : report.toText());
        return 0;
    }
}
