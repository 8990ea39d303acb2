package dev.sluice.benchmarks;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Sluice beside its peers, each with a Redis limit and, where it has one, a breaker. Rounds take turns. */
final class PeerSuite {
    private static final Load FLOOD = Load.of("/tight/item").withKeys(1).allRefused();
    private static final int STARTS = 5;
    private static final int SECONDS_A_ROUND = 4;

    private PeerSuite() {}

    static void run() {
        try (Rig rig = new Rig();
                Contender sluice = Rig.sluice("Sluice", rig.config());
                Contender stock = rig.stock();
                Contender traefik = rig.traefik();
                Contender nginx = rig.nginxWithLua()) {
            List<Contender> all = List.of(sluice, stock, traefik, nginx);
            Stream.of(sluice, stock).forEach(jvm -> jvm.warmed(Load.USUAL, FLOOD));
            all.forEach(each -> Cores.pin(each.process(), Cores.GATEWAY));

            Map<Contender, Cost> admitted = compare("Admitted requests, 10,000 keys", all, Load.USUAL);
            CostChart.draw(admitted);
            Table footprint = new Table("Memory", "gateway", "resident after load, MB");
            all.forEach(each -> footprint.row(each.name(), Cores.residentMegabytes(each.process())));
            compare("A refused flood, one key", all, FLOOD);
            long callsBefore = sluice.stores().get(0).scriptCalls();
            long flooded = FLOOD.send(sluice.origin(), SECONDS_A_ROUND);
            System.out.printf(
                    "%nSluice made %d script calls for %,d refused requests.%n",
                    sluice.stores().get(0).scriptCalls() - callsBefore, flooded);
            latency(all, admitted.get(traefik).perSecond() / 2);

            sluice.measure(Load.USUAL, 60);
            System.out.printf(
                    "%nAfter a minute of load, which fills every slice of every window: %s µs.%n",
                    sluice.median(Load.USUAL));
        }
    }

    static void startUp() {
        try (Rig rig = new Rig()) {
            // The launcher's first start records its class-data archive.
            Rig.sluice("Sluice", rig.config()).close();
            Table table = new Table("Start to ready", "gateway", "seconds");
            for (int round = 0; round < STARTS; round++) {
                for (Supplier<Contender> start :
                        List.<Supplier<Contender>>of(() -> Rig.sluice("Sluice", rig.config()), rig::stock)) {
                    try (Contender started = start.get()) {
                        table.row(started.name(), started.secondsToReady());
                    }
                }
            }
        }
    }

    /** The first contender is the one that the others are measured against. */
    static Map<Contender, Cost> compare(String title, List<Contender> contenders, Load load) {
        Iterator<Cost> medians = Cost.inTurns(contenders, load, SECONDS_A_ROUND).iterator();
        Map<Contender, Cost> costs = new LinkedHashMap<>();
        contenders.forEach(each -> costs.put(each, medians.next()));
        Table table = new Table(
                title, "gateway", "gateway µs", "Redis µs", "total µs", "times the first", "requests a second");
        costs.forEach((each, cost) -> table.row(
                each.name(),
                cost.gateway(),
                cost.redis(),
                cost.total(),
                cost.total() / costs.get(contenders.get(0)).total(),
                Math.round(cost.perSecond())));
        return costs;
    }

    private static void latency(List<Contender> contenders, double perSecond) {
        // This pins the harness's children too, so the gateways are moved back.
        Cores.pin(ProcessHandle.current(), Cores.EVERYTHING_ELSE);
        contenders.forEach(each -> Cores.pin(each.process(), Cores.GATEWAY));
        Table table = new Table(
                "Latency at a fixed " + Math.round(perSecond) + " requests a second, half of Traefik's top rate",
                "gateway",
                "p50 ms",
                "p99 ms",
                "not answered with 200");
        // The generator's own code is compiled during this first run.
        new FixedRate(contenders.get(0).port(), Load.USUAL.path())
                .run(perSecond, 10)
                .join();
        for (Contender each : contenders) {
            FixedRate generator = new FixedRate(each.port(), Load.USUAL.path());
            generator.run(perSecond, 4).join();
            FixedRate.Result result = generator.run(perSecond, 10).join();
            table.row(
                    each.name(),
                    result.millis(200, 50),
                    result.millis(200, 99),
                    (long) (perSecond * 10) - result.count(200));
        }
        Cores.pin(ProcessHandle.current(), Cores.BOTH);
    }
}
