package dev.sluice.filters.routing;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;

/** Things in a tree by the literal start of their path patterns. It only narrows down which of them could match. */
final class PathIndex<T> {
    private static final Pattern NOT_LITERAL = Pattern.compile("[*?{]");

    private static final class Branch<T> {
        final Map<String, Branch<T>> children = new HashMap<>();
        final SortedSet<Integer> own = new TreeSet<>();
        List<T> candidates = List.of();
    }

    private final Branch<T> root = new Branch<>();
    private final UnaryOperator<String> fold;

    /**
     * Builds the tree.
     *
     * @param patternsOf none for a thing that matches any path
     * @param fold gives segments that count as equal one spelling
     */
    PathIndex(List<T> all, Function<T, List<String>> patternsOf, String basePath, UnaryOperator<String> fold) {
        this.fold = fold;
        for (int i = 0; i < all.size(); i++) {
            List<String> patterns = patternsOf.apply(all.get(i));
            for (String pattern : patterns.isEmpty() ? List.of("") : patterns) {
                branchFor(basePath + "/" + pattern).own.add(i);
            }
        }
        gather(root, new TreeSet<>(), all);
    }

    /** In the order in which they were given. */
    List<T> candidates(PathContainer path) {
        Branch<T> branch = root;
        for (PathContainer.Element element : path.elements()) {
            if (element instanceof PathContainer.PathSegment segment) {
                Branch<T> next = branch.children.get(fold.apply(segment.valueToMatch()));
                if (next == null) {
                    break;
                }
                branch = next;
            }
        }
        return branch.candidates;
    }

    private Branch<T> branchFor(String pattern) {
        Branch<T> branch = root;
        for (String segment : StringUtils.tokenizeToStringArray(pattern, "/", false, true)) {
            if (NOT_LITERAL.matcher(segment).find()) {
                break;
            }
            branch = branch.children.computeIfAbsent(fold.apply(segment), literal -> new Branch<>());
        }
        return branch;
    }

    private void gather(Branch<T> branch, SortedSet<Integer> inherited, List<T> all) {
        branch.own.addAll(inherited);
        branch.candidates = branch.own.stream().map(all::get).toList();
        branch.children.values().forEach(child -> gather(child, branch.own, all));
        branch.own.clear();
    }
}
