package dev.sluice.app;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.engine.limit.Limit;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.routing.RouteLimits;
import java.util.List;
import org.springframework.cloud.gateway.route.Route;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "check",
        customSynopsis = "sluice check FILE [--property=value...]",
        description = "Reports every problem in FILE. Opens no port and needs no Redis.")
final class CheckCommand implements Runnable {
    @Mixin
    private final ConfigOptions options = new ConfigOptions();

    @Override
    public void run() {
        ConfigFile file = options.config();
        List<Route> routes = new OfflineGateway(file).routes();
        if (routes.isEmpty()) {
            System.out.println("warning: there are no routes under " + GatewayKeys.ROUTES);
        }
        routes.stream()
                .filter(CheckCommand::hasOnlyInventedKeys)
                .forEach(route -> System.out.println("warning: route '" + route.getId()
                        + "' is limited only by keys that a caller can invent; add a limit by ip, user or route"));
        System.out.println(file.path().getFileName() + ": valid, " + routes.size() + " route(s)");
    }

    private static boolean hasOnlyInventedKeys(Route route) {
        List<Limit> limits = RouteLimits.limitsOf(route)
                .filter(limit -> limit.rules().base().isEnforced())
                .toList();
        return !limits.isEmpty()
                && limits.stream().allMatch(limit -> limit.key().canBeInvented());
    }
}
