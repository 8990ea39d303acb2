package dev.sluice.benchmarks;

import dev.sluice.redis.fixture.Certificate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The usual route under small and large inputs, beside Traefik under the same. */
final class InputSuite {
    private static final Load UPLOAD = Load.of("/open/upload");
    private static final String[] BROWSER = {
        "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
        "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
        "Accept-Language: en-GB,en;q=0.9,de;q=0.8",
        "Accept-Encoding: gzip, deflate, br, zstd",
        "Referer: https://shop.example/items?page=2",
        "Sec-Fetch-Dest: document",
        "Sec-Fetch-Mode: navigate",
        "Sec-Fetch-Site: same-origin",
        "Sec-Ch-Ua-Platform: \"Linux\"",
        "Upgrade-Insecure-Requests: 1",
        "Priority: u=0, i",
        "Cookie: session=" + "0123456789".repeat(100)
    };

    private final Table table =
            new Table("Inputs: gateway + Redis, µs", "input", "Sluice", "Traefik", "Sluice's share of Traefik's");

    private InputSuite() {}

    static void run() {
        InputSuite suite = new InputSuite();
        try (Rig rig = new Rig();
                Contender sluice = Rig.sluice(
                        "Sluice",
                        rig.config()
                                .set("sluice.client.max-connections", 12_000)
                                .routeTo("socket", rig.echoUrl(), Rig.LIMIT, Rig.BREAKER));
                Contender traefik = rig.traefik()) {
            sluice.warmed(Load.USUAL);
            Cores.pin(traefik.process(), Cores.GATEWAY);
            loads(rig).forEach((name, load) -> suite.compare(name, load, sluice, traefik));
            suite.compare("a WebSocket frame and its echo", new EchoLoad(), sluice, traefik);
            if (Rig.isPicked("TLS")) {
                Certificate pem = Certificate.LOCALHOST;
                String keys =
                        "{certificate: '" + pem.certificate() + "', certificate-private-key: '" + pem.key() + "'}";
                try (Contender secure = Rig.sluice("Sluice", rig.config().set("server.ssl", keys))
                        .overTls()) {
                    suite.compare("TLS to clients", Load.USUAL, secure.warmed(Load.USUAL), traefik.overTls());
                }
            }
        }
    }

    private static Map<String, Load> loads(Rig rig) {
        Map<String, Load> rows = new LinkedHashMap<>();
        rows.put("the usual request", Load.USUAL);
        rows.put("one hot key", Load.USUAL.withKeys(1));
        rows.put("browser-sized headers", Load.USUAL.withHeaders(BROWSER));
        rows.put("POST of 1 KB", UPLOAD.posting(1024));
        rows.put("POST of 100 KB", UPLOAD.posting(100 * 1024));
        rows.put("1 KB responses", Load.of("/open" + rig.sized(1024)));
        rows.put("100 KB responses", Load.of("/open" + rig.sized(100 * 1024)));
        rows.put("1 MB responses", Load.of("/open" + rig.sized(1 << 20)));
        rows.put("100 MB responses", Load.of("/open" + rig.sized(100 << 20)).withConnections(2));
        rows.put("16 connections", Load.USUAL.withConnections(16));
        rows.put("1,000 connections", Load.USUAL.withConnections(1000));
        rows.put("9,000 connections", Load.USUAL.withConnections(9000));
        rows.put("a million keys", Load.USUAL.withKeys(1_000_000));
        return rows;
    }

    private void compare(String name, Work work, Contender sluice, Contender traefik) {
        if (Rig.isPicked(name)) {
            sluice.rewarmed(work);
            List<Cost> costs = Cost.inTurns(List.of(sluice, traefik), work, work.shortestRoundSeconds());
            table.row(
                    name,
                    costs.get(0),
                    costs.get(1),
                    costs.get(0).total() / costs.get(1).total());
        }
    }
}
