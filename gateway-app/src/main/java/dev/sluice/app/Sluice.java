package dev.sluice.app;

import dev.sluice.app.config.StartFailures;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import reactor.netty.ReactorNetty;

/** The command line. */
@Command(
        name = "sluice",
        customSynopsis = "sluice [COMMAND] FILE [--property=value...]",
        description = "Runs the gateway that the YAML in FILE describes. Properties override the file.",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Sluice.Version.class,
        subcommands = {CheckCommand.class, SimulateCommand.class, WarmUpCommand.class})
public final class Sluice implements Callable<Integer> {
    @Mixin
    private final ConfigOptions config = new ConfigOptions();

    public static void main(String[] arguments) {
        // Reactor Netty would start at least four loops, which on fewer cores only take turns.
        System.getProperties()
                .putIfAbsent(
                        ReactorNetty.IO_WORKER_COUNT,
                        String.valueOf(Runtime.getRuntime().availableProcessors()));
        // Even sampling for leaks costs a stack trace every hundred buffers. The tests look for them instead.
        System.getProperties().putIfAbsent("io.netty.leakDetection.level", "disabled");
        CommandLine commands = new CommandLine(new Sluice())
                .setExecutionExceptionHandler(Sluice::explain)
                .setExpandAtFiles(false)
                .setUnmatchedOptionsArePositionalParams(true);
        int status = commands.execute(arguments);
        if (status != 0 || commands.getParseResult().hasSubcommand()) {
            System.exit(status);
        }
    }

    @Override
    public Integer call() {
        Gateway.serve(config.config());
        return 0;
    }

    private static int explain(Exception failure, CommandLine command, CommandLine.ParseResult parsed) {
        command.getErr().println(StartFailures.describe(failure));
        return 1;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"sluice " + Sluice.class.getPackage().getImplementationVersion()};
        }
    }
}
