package dev.sluice.filters.limit;

import dev.sluice.core.store.Rule;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.CallerRules;
import dev.sluice.engine.request.AddressRanges;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.key.KeyParser;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** Reads a limit's plans, overrides and exemptions. */
final class CallerRulesReader {
    private static final String UNLIMITED = "unlimited";

    private final KeyExpression key;
    private final CallerRules rules;
    private final Map<String, CallerRules.Entry> byPlan = new HashMap<>();
    private final Map<String, CallerRules.Entry> byValue = new HashMap<>();
    private final AddressRanges<CallerRules.Entry> byRange = new AddressRanges<>();
    private final List<Object> definition = new ArrayList<>();

    CallerRulesReader(Args args, Rule rule, LimitTypeSettings type, KeyExpression key, KeyParser keys) {
        this.key = key;
        this.rules = new CallerRules(
                rule, byValue, byRange, args.get("plan", keys::parsePlan).orElse(null), byPlan);
        if (args.has("plan") != args.has("plans")) {
            args.problem(
                    "'plan' says where a caller's plan is read and 'plans' what each allows; give both or neither");
        }
        args.get("plan", definition::add);
        args.eachMap(
                "plans",
                entry -> readEntry(
                        entry, rule, type, (match, size) -> add(byPlan.put(match, size) == null, match, size)));
        definition.add("overrides");
        args.eachMap("overrides", entry -> readEntry(entry, rule, type, this::addOverride));
        args.each("exempt", match -> addOverride(ValueParsers.notBlank(match), new CallerRules.Entry(null)));
    }

    CallerRules rules() {
        return rules;
    }

    /** Equal for rules that were written alike. */
    Object definition() {
        return definition;
    }

    private static void readEntry(
            Args entry,
            Rule base,
            LimitTypeSettings type,
            BiFunction<String, CallerRules.Entry, CallerRules.Entry> add) {
        boolean unlimited = entry.require(
                        type.sizeArgument(), text -> text.strip().equalsIgnoreCase(UNLIMITED))
                .orElse(true);
        Rule rule = unlimited ? null : base.withQuota(type.entryQuota().apply(entry));
        if (rule != null) {
            LimitTypeSettings.checkCost(rule, entry);
        }
        if (entry.each("match", match -> add.apply(ValueParsers.notBlank(match), new CallerRules.Entry(rule)))
                        .isEmpty()
                && entry.find("match").filter(node -> !node.isBlank()).isEmpty()) {
            entry.problem("'match' is required");
        }
    }

    private CallerRules.Entry addOverride(String match, CallerRules.Entry size) {
        return add(
                AddressRanges.isRange(match)
                        ? byRange.put(AddressRanges.parse(match), size)
                        : byValue.put(key.textOf(match), size) == null,
                match,
                size);
    }

    private CallerRules.Entry add(boolean isNew, String match, CallerRules.Entry size) {
        if (!isNew) {
            throw new IllegalArgumentException("'" + match + "' is listed twice");
        }
        definition.add(Map.entry(match, size));
        return size;
    }
}
