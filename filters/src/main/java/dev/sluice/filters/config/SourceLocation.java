package dev.sluice.filters.config;

import org.jspecify.annotations.Nullable;

/**
 * Where a value was set.
 *
 * @param source a file's name, or another source such as the command line
 * @param line from 1, or 0 for a source without lines
 * @param asWritten the text in the file, if YAML turned it into a number or boolean that reads differently
 */
public record SourceLocation(
        String source, int line, @Nullable String asWritten) {
    /** Holds much that is not ours: Kubernetes sets SLUICE_PORT for a service named sluice. */
    static final SourceLocation ENVIRONMENT = in("environment");

    public static SourceLocation in(String source) {
        return new SourceLocation(source, 0, null);
    }

    @Override
    public String toString() {
        return line == 0 ? source : source + ":" + line;
    }
}
