package dev.sluice.filters.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.core.NestedExceptionUtils;

/** Collects what is wrong with a configuration, so that all of it can be reported at once. */
public final class ConfigProblems {
    private record Problem(SourceLocation place, String text) {}

    private final Set<Problem> found;
    private final String subject;

    public ConfigProblems() {
        this(new LinkedHashSet<>(), "");
    }

    private ConfigProblems(Set<Problem> found, String subject) {
        this.found = found;
        this.subject = subject;
    }

    /** The same collection, with later messages introduced by a narrower subject. */
    public ConfigProblems about(String narrower) {
        return new ConfigProblems(found, subject + narrower + ": ");
    }

    public void add(SourceLocation place, String message) {
        found.add(new Problem(place, place + ": " + subject + message));
    }

    public void unknown(SourceLocation place, String kind, String name, Collection<String> known) {
        add(place, "unknown " + kind + " '" + name + "'" + Suggestions.forName(name, known));
    }

    /** Runs a step of reading, and notes its exception as a problem at the given place. */
    public <T> Optional<T> attempt(SourceLocation place, Supplier<T> step) {
        try {
            return Optional.of(step.get());
        } catch (RuntimeException e) {
            Throwable cause = e instanceof IllegalArgumentException ? e : NestedExceptionUtils.getMostSpecificCause(e);
            if (e instanceof BindException binding && binding.getProperty() != null) {
                add(
                        place,
                        binding.getName() + ": '" + binding.getProperty().getValue() + "' is not valid ("
                                + cause.getMessage() + ")");
                return Optional.empty();
            }
            add(place, String.valueOf(cause.getMessage()).lines().findFirst().orElse(cause.toString()));
            return Optional.empty();
        }
    }

    /** Whether nothing has been found under this subject. */
    public boolean isEmpty() {
        return found.stream().noneMatch(problem -> problem.text().contains(": " + subject));
    }

    public List<String> lines() {
        return found.stream()
                .sorted(Comparator.comparingInt(problem -> problem.place().line()))
                .map(Problem::text)
                .toList();
    }

    public void throwIfAny() {
        if (!found.isEmpty()) {
            throw new ConfigException(lines());
        }
    }
}
