package dev.sluice.filters.limit;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.Limit.NodeState;
import dev.sluice.engine.limit.Limit.OnMissingKey;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.engine.limit.LimitResponseOptions;
import dev.sluice.engine.reply.FixedResponse;
import dev.sluice.engine.reply.Reply;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.config.Suggestions;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.key.KeyParser;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.route.FilterSpec;
import dev.sluice.filters.route.RouteDraft;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.http.HttpStatus;

/** Reads the arguments that all limits share. */
public final class LimitReader {
    private static final Duration MAX_WAIT = Duration.ofHours(1);

    private final KeyParser keys;
    private final ReplyReader replies;
    private final Settings settings;
    private final LimitListener.Source listeners;

    public LimitReader(KeyParser keys, ReplyReader replies, Settings settings, LimitListener.Source listeners) {
        this.keys = keys;
        this.replies = replies;
        this.settings = settings;
        this.listeners = listeners;
    }

    public Limit read(FilterSpec spec, LimitTypeSettings type, LimitResponseOptions responseOptions) {
        Args args = spec.args();
        RouteDraft route = spec.route();
        Optional<String> givenName = args.get("name", LimitReader::name);
        boolean shared = args.flag("shared", false);
        if (shared && !args.has("name")) {
            args.problem("a shared limit needs a 'name', by which other routes refer to it");
        }
        KeyExpression key = readKey(spec, shared ? givenName.orElse("") : route.id());
        Rule rule = readRule(args, type);
        String name = givenName.orElseGet(() -> derivedName(spec, rule, key, type));
        OnMissingKey onMissingKey = args.get("on-missing-key", ValueParsers.choice(OnMissingKey.class))
                .orElse(OnMissingKey.IP);
        CallerRulesReader callers = new CallerRulesReader(args, rule, type, key, keys);
        int maxQueue =
                args.get("max-queue", ValueParsers.integer(1, 10_000_000)).orElse(WaitingRoom.DEFAULT_SIZE);
        Reply onLimit = readReply(spec, type);
        forbidIgnored(args, type, rule, onMissingKey, onLimit);
        if (type.adaptive() != null && !key.isRoute()) {
            args.forbid("adaptive", "needs 'key: route', because its cap covers all of a node's callers together");
        }

        boolean unique = route.addLimit(name, key);
        if (!unique && args.problems().isEmpty()) {
            args.problem("this route has two limits named '" + name + "'; give each its own 'name'");
        }
        String scope = shared ? CounterId.SHARED : route.id();
        Object definition = Arrays.asList(
                type.label(),
                rule,
                key.names(),
                onMissingKey,
                callers.definition(),
                type.costHeader(),
                type.adaptive(),
                maxQueue,
                onLimit);
        Supplier<NodeState> fresh = () -> new NodeState(
                new WaitingRoom(maxQueue), type.adaptive() == null ? null : new AdaptiveCap(type.adaptive()));
        NodeState node = unique
                ? route.sharedState()
                        .share(NodeState.class, shared ? name : scope + "/" + name, definition, spec, fresh)
                : fresh.get();
        CounterId identity = CounterId.ofLimit(scope, name, key.toString(), rule.quota());
        return new Limit(
                name,
                identity,
                key,
                onMissingKey,
                callers.rules(),
                type.costHeader(),
                node,
                onLimit,
                responseOptions,
                listeners.watch(route.id(), name, key));
    }

    private KeyExpression readKey(FilterSpec spec, String routeValue) {
        KeyExpression key = spec.args()
                .get("key", text -> keys.parse(text, routeValue))
                .orElseGet(() -> keys.parse("ip", routeValue));
        Set<String> captured = spec.route().pathVariables();
        for (String part : key.names()) {
            String variable = part.replaceFirst("^path-var:", "");
            if (!variable.equals(part) && !captured.contains(variable) && !spec.isDefault()) {
                spec.args()
                        .problem("key: no predicate of this route captures {" + variable + "}"
                                + Suggestions.forName(variable, captured));
            }
        }
        return key;
    }

    private Reply readReply(FilterSpec spec, LimitTypeSettings type) {
        Args args = spec.args();
        Settings.Decide decide = settings.decide();
        int status = decide == null ? HttpStatus.TOO_MANY_REQUESTS.value() : decide.refusalStatus();
        Reply reply = replies.read(spec, "on-limit", status);
        if (reply.action() instanceof Reply.Enqueue
                && settings.queue().secrets().isEmpty()) {
            args.forbid("on-limit", "can enqueue only with Redis and sluice.queue.secret");
        }
        if (decide == null) {
            return reply;
        }
        if (type.costHeader() != null) {
            args.forbid("cost", "needs the response, which decision mode never sees");
        }
        if (reply.stale() != null
                || (reply.action() != null
                        && !(reply.action() instanceof FixedResponse fixed && fixed.status() >= 300))) {
            args.forbid("on-limit", "must refuse or redirect in decision mode, where any 2xx admits the request");
        }
        return reply.action() == null ? new Reply(null, new FixedResponse(status, null, Map.of(), Set.of())) : reply;
    }

    private Rule readRule(Args args, LimitTypeSettings type) {
        Rule.Mode mode = args.flag("shadow", false) ? Rule.Mode.SHADOW : Rule.Mode.ENFORCE;
        Duration maxWait = args.get("max-wait", LimitReader::maxWait).orElse(type.excess().maxWait);
        if (mode == Rule.Mode.SHADOW && type.excess() == LimitTypeSettings.Excess.SLOWED) {
            // So that it reports each transfer that it would have slowed.
            maxWait = Duration.ZERO;
        }
        OnStoreFailure onFailure = args.get("on-store-failure", ValueParsers.choice(OnStoreFailure.class))
                .orElse(settings.storage().onFailure());
        Rule rule = new Rule(type.quota(), type.cost(), MICROSECONDS.convert(maxWait), mode, onFailure);
        LimitTypeSettings.checkCost(rule, args);
        return rule;
    }

    private static void forbidIgnored(
            Args args, LimitTypeSettings type, Rule rule, OnMissingKey onMissingKey, Reply onLimit) {
        if (type.excess() == LimitTypeSettings.Excess.SLOWED) {
            Stream.of("max-wait", "max-queue", "on-limit")
                    .forEach(name ->
                            args.forbid(name, "does not apply: this limit slows a transfer and never refuses it"));
        } else if (rule.maxWaitMicros() == 0
                && !(onLimit.action() instanceof Reply.Enqueue)
                && (!args.has("max-wait")
                        || args.get("max-wait", LimitReader::maxWait).isPresent())) {
            args.forbid("max-queue", "has no effect without a 'max-wait'");
        }
        if (!rule.isEnforced()) {
            args.forbid("on-limit", "is never used by a shadow limit");
            if (onMissingKey == OnMissingKey.DENY) {
                args.forbid("on-missing-key", "cannot be deny on a shadow limit, which never refuses");
            }
        }
    }

    /** Never from the count or the position, so that changing either keeps the counters. */
    private static String derivedName(FilterSpec spec, Rule rule, KeyExpression key, LimitTypeSettings type) {
        return (spec.isDefault() ? "default-" : "") + (rule.isEnforced() ? "" : "shadow-")
                + key.toString().replaceAll("[^\\w.]+", "-") + "-" + type.label();
    }

    private static String name(String text) {
        if (!text.matches("\\w[\\w .:+-]{0,63}")) {
            throw new IllegalArgumentException("'" + text
                    + "' must be up to 64 ASCII letters, digits, spaces or . : + - _, since it is sent in headers");
        }
        return text;
    }

    private static Duration maxWait(String text) {
        Duration wait = ValueParsers.duration(text);
        if (wait.compareTo(MAX_WAIT) > 0) {
            throw new IllegalArgumentException("must be at most 1h");
        }
        return wait;
    }
}
