package dev.sluice.benchmarks;

import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Draws docs/cpu.svg: a bar for each gateway, cheapest first. */
final class CostChart {
    private static final int LEFT = 170;
    private static final int LONGEST_BAR = 480;
    private static final int ROW_HEIGHT = 30;

    private CostChart() {}

    static void draw(Map<Contender, Cost> costs) {
        List<Contender> order = costs.keySet().stream()
                .sorted(Comparator.comparingDouble(each -> costs.get(each).total()))
                .toList();
        double scale = LONGEST_BAR / costs.get(order.get(order.size() - 1)).total();
        Svg svg = new Svg();
        svg.add("<text x='%d' y='20'>CPU per admitted request: the gateway (dark) and its Redis (light)</text>", LEFT);
        int top = 4;
        for (Contender each : order) {
            Cost cost = costs.get(each);
            top += ROW_HEIGHT;
            svg.add("<text x='8' y='%d'>%s</text>", top + 15, each.name());
            svg.add("<path d='M%d %dh%.0f' stroke='#9fd3bf' stroke-width='20'/>", LEFT, top + 10, cost.total() * scale);
            svg.add(
                    "<path d='M%d %dh%.0f' stroke='#13805a' stroke-width='20'/>",
                    LEFT, top + 10, cost.gateway() * scale);
            svg.add("<text x='%.0f' y='%d'>%.1f µs</text>", LEFT + 6 + cost.total() * scale, top + 15, cost.total());
        }
        svg.save("cpu.svg", 720, top + ROW_HEIGHT);
    }
}
