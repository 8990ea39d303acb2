package dev.sluice.benchmarks;

import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;

/** Prints a Markdown table row by row. */
final class Table {
    Table(String title, String... columns) {
        System.out.printf(
                "%n## %s%n%n| %s |%n|%s%n", title, String.join(" | ", columns), "---|".repeat(columns.length));
    }

    /** Fractions get one decimal, or two if they are small. */
    void row(Object... cells) {
        System.out.println(Arrays.stream(cells)
                .map(cell -> cell instanceof Double number
                        ? String.format(Locale.ROOT, number < 3 ? "%.2f" : "%,.1f", number)
                        : String.valueOf(cell))
                .collect(Collectors.joining(" | ", "| ", " |")));
    }
}
