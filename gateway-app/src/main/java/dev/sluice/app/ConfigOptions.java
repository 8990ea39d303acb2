package dev.sluice.app;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.ConfigFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Parameters;

/** The files and the overriding properties that follow a command, in any order. The first file is the configuration. */
final class ConfigOptions {
    @CommandLine.Spec(CommandLine.Spec.Target.MIXEE)
    private CommandLine.Model.@Nullable CommandSpec command;

    @Parameters(hidden = true)
    private List<String> arguments = new ArrayList<>();

    /** The files, which must be as many as their labels. */
    List<Path> files(String... labels) {
        List<String> files =
                arguments.stream().filter(argument -> !isOverride(argument)).toList();
        Optional<String> stray =
                files.stream().filter(file -> file.startsWith("-")).findFirst();
        if (stray.isPresent() || files.size() != labels.length) {
            String cause = stray.map(option -> "Unknown option " + option + "; a property is written --name=value")
                    .orElse("Expected " + String.join(" and ", labels));
            throw new CommandLine.ParameterException(requireNonNull(command).commandLine(), cause);
        }
        return files.stream().map(Path::of).toList();
    }

    ConfigFile config(Path file) {
        return new ConfigFile(
                file, arguments.stream().filter(ConfigOptions::isOverride).toList());
    }

    ConfigFile config() {
        return config(files("FILE").get(0));
    }

    private static boolean isOverride(String argument) {
        return argument.matches("(?s)--(debug|[^=]+=.*)");
    }
}
