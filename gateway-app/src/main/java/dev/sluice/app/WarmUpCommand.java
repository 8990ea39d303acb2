package dev.sluice.app;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Starts the gateway and stops it once it is ready. The launcher records its class-data archive from this. */
@Command(name = "rehearse", hidden = true)
final class WarmUpCommand implements Runnable {
    @Mixin
    private final ConfigOptions options = new ConfigOptions();

    @Override
    public void run() {
        Gateway.serve(options.config());
    }
}
