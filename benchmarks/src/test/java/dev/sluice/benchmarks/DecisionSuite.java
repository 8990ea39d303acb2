package dev.sluice.benchmarks;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.ProxyProcess;
import java.util.Map;
import java.util.function.BiConsumer;

/** What Sluice spends on another proxy's question, beside what it spends on forwarding the same request. */
final class DecisionSuite {
    private static final String EXAMPLES = "examples/decision-mode/";
    private static final Load QUESTION = Load.of("/")
            .withHeaders(
                    "X-Forwarded-For: 192.0.2.1",
                    "X-Forwarded-Method: GET",
                    "X-Forwarded-Uri: /open/item",
                    "X-Forwarded-Host: shop.example");

    private DecisionSuite() {}

    static void run() {
        Config deciding = new Config("no://op")
                .set("sluice.decide.enabled", true)
                .set("sluice.trusted-proxies", "[127.0.0.1]")
                .route("open", Rig.LIMIT);
        try (Rig rig = new Rig();
                Contender forwarder = Rig.sluice("forwarding", rig.config());
                Contender decider = Rig.sluice("deciding", deciding)) {
            Map<String, String> addresses = Map.of(
                    "127.0.0.1:8080",
                    "127.0.0.1:" + decider.port(),
                    "127.0.0.1:9000",
                    "127.0.0.1:" + rig.upstreamPort());
            Table table = new Table("Decision mode", "Sluice", "Sluice + Redis, µs", "requests a second");
            BiConsumer<String, Cost> row = (name, cost) -> table.row(name, cost, Math.round(cost.perSecond()));
            row.accept(
                    "forwards the request itself", forwarder.warmed(Load.USUAL).median(Load.USUAL));
            row.accept(
                    "is asked by the load generator", decider.warmed(QUESTION).median(QUESTION));
            try (ProxyProcess nginx = ProxyProcess.nginx(EXAMPLES + "nginx.conf", "127.0.0.1:8000", addresses)) {
                row.accept("is asked by nginx", behind(nginx, decider));
            }
            try (ProxyProcess traefik = ProxyProcess.traefik(EXAMPLES + "traefik-routes.yml", addresses)) {
                row.accept("is asked by Traefik", behind(traefik, decider));
            }
        }
    }

    /** The proxy shares Sluice's core, as a sidecar would, and its own CPU is not counted. */
    private static Cost behind(ProxyProcess proxy, Contender decider) {
        Cores.pin(proxy.handle(), Cores.GATEWAY);
        Work throughProxy = (origin, seconds) -> Load.USUAL.send(proxy.url(), seconds);
        return decider.rewarmed(throughProxy).median(throughProxy);
    }
}
