package dev.sluice.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.LeakyBucket;
import dev.sluice.core.quota.Period;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.redis.Promises.Granted;
import dev.sluice.redis.fixture.SharedRedis;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;
import net.jqwik.api.lifecycle.AfterContainer;

/** Runs random timelines through Lua and Java side by side. */
@Tag("redis")
class DifferentialTest {
    private static final long START = Instant.parse("2100-03-20T10:00:00Z").getEpochSecond() * 1_000_000;
    private static final AtomicLong NOW = new AtomicLong(START);
    private static final RedisStore LUA = Stores.open(Stores.server(SharedRedis.URL), NOW::get);
    private static final RedisClient CLIENT = RedisClient.create(SharedRedis.URL);
    private static final RedisCommands<byte[], byte[]> REDIS =
            CLIENT.connect(ByteArrayCodec.INSTANCE).sync();
    private static final RedisKeys KEYS = new RedisKeys("sluice");

    enum Action {
        REQUEST,
        BATCH,
        REFUND,
        PASS_TIME,
        PASS_THE_WAIT,
        DEBT,
        CHANGE_COUNT,
        STEP_BACK
    }

    record Move(Action action, int amount) {}

    @AfterContainer
    static void close() {
        LUA.close();
        CLIENT.shutdown();
    }

    @Property(tries = 300, seed = "20270102")
    void bothStoresAnswerAlikeAndKeepThePromises(
            @ForAll("rules") List<Rule> rules, @ForAll("traffic") List<Move> moves) {
        Timeline timeline = new Timeline(rules);
        moves.forEach(timeline::play);
        timeline.checkPromises();
    }

    @Property(tries = 300, seed = "20270103")
    void bothStoresAnswerAlikeThroughDebtsChangesAndClockSteps(
            @ForAll("rules") List<Rule> rules, @ForAll("anything") List<Move> moves) {
        moves.forEach(new Timeline(rules)::play);
    }

    @Provide
    Arbitrary<List<Move>> traffic() {
        return moves(Action.REQUEST, Action.BATCH, Action.REFUND, Action.PASS_TIME, Action.PASS_THE_WAIT);
    }

    @Provide
    Arbitrary<List<Move>> anything() {
        return moves(Action.values());
    }

    private static Arbitrary<List<Move>> moves(Action... actions) {
        Arbitrary<Integer> amounts = Arbitraries.integers().between(0, 1500);
        return Combinators.combine(Arbitraries.of(actions), amounts)
                .as(Move::new)
                .list()
                .ofMinSize(30)
                .ofMaxSize(60);
    }

    @Provide
    Arbitrary<List<Rule>> rules() {
        Arbitrary<Period> periods = Arbitraries.of("10ms", "s", "7s", "min", "day", "6day", "week", "month")
                .map(Period::parse);
        Arbitrary<Long> units = Arbitraries.of(1L, 1L, 1L, 1000L, 99_999_989L);
        Arbitrary<Integer> small = Arbitraries.integers().between(1, 7);
        return Combinators.combine(
                        Arbitraries.integers().between(0, 4),
                        periods,
                        units,
                        small,
                        small,
                        Arbitraries.of(0, 0, 300, 1000),
                        Arbitraries.of(1, 1, 2))
                .as((algorithm, period, unit, count, size, waitPerMille, cost) -> Rule.of(
                                quota(algorithm, new Rate(count * unit, period), size, unit))
                        .withCost(cost * unit)
                        .withMaxWait(Math.min(period.micros(), Period.DAY_MICROS / 2) * waitPerMille / 1000))
                .filter(rule -> !rule.refusesAll())
                .list()
                .ofMinSize(1)
                .ofMaxSize(3);
    }

    private static Quota quota(int algorithm, Rate rate, int size, long unit) {
        return switch (algorithm) {
            case 0 -> new SlidingWindow(rate, size * size);
            case 1 -> new FixedWindow(rate, ZoneId.of("Europe/Berlin"));
            case 2 -> new TokenBucket(rate, size * unit);
            case 3 -> new LeakyBucket(rate);
            default -> new WarmUp(rate, size * rate.period().micros());
        };
    }

    private static final class Timeline {
        private record Admitted(long at, Decision lua, Decision java) {}

        private final MemoryStore java = new MemoryStore(NOW::get, 100);
        private final List<Charge> charges = new ArrayList<>();
        private final List<Admitted> admitted = new ArrayList<>();
        private long lastWait;

        Timeline(List<Rule> rules) {
            NOW.set(START);
            rules.forEach(rule ->
                    charges.add(new Charge(CounterId.of(UUID.randomUUID().toString()), rule)));
        }

        void play(Move move) {
            int index = move.amount() % charges.size();
            Charge one = charges.get(index);
            Rule rule = one.rule();
            long span = ((RateQuota) rule.quota()).periodMicros() * move.amount() / 1000;
            switch (move.action()) {
                case REQUEST -> request(List.copyOf(charges), 1);
                case BATCH -> request(List.copyOf(charges), 2 + move.amount() % 5);
                case REFUND -> refund(move.amount());
                case PASS_TIME -> pass(span);
                case PASS_THE_WAIT -> pass(Math.max(0, lastWait - move.amount() % 2));
                case STEP_BACK -> pass(-Math.min(span, Period.DAY_MICROS));
                case DEBT ->
                    request(
                            List.of(new Charge(
                                    one.counter(), rule.withMode(Rule.Mode.DEBT).withCost(rule.cost() * 3))),
                            1);
                case CHANGE_COUNT ->
                    charges.set(
                            index,
                            new Charge(
                                    one.counter(),
                                    rule.withQuota(
                                            rule.quota().scaled(count -> rule.cost() * (1 + move.amount() % 9)))));
            }
        }

        private void request(List<Charge> asked, int times) {
            expire(asked);
            for (CompletableFuture<Decision> answer :
                    Stream.generate(() -> LUA.charge(asked)).limit(times).toList()) {
                Decision fromJava = java.decide(asked);
                assertThat(facts(answer.join()))
                        .as("%s at %d", asked, NOW.get())
                        .isEqualTo(facts(fromJava));
                lastWait = Math.min(fromJava.waitMicros(), 40 * Period.DAY_MICROS);
                if (fromJava.admitted()) {
                    admitted.add(new Admitted(NOW.get(), answer.join(), fromJava));
                }
            }
        }

        /** Mostly recent requests, as in life. */
        private void refund(int amount) {
            if (!admitted.isEmpty()) {
                Admitted refunded = admitted.remove(admitted.size() - 1 - amount % 3 % admitted.size());
                expire(refunded.lua().verdicts().stream().map(Verdict::charge).toList());
                refunded.lua().undo();
                refunded.java().undo();
                LUA.charge(Stores.charge("after the refund", Stores.perHour(1))).join();
            }
        }

        private void pass(long micros) {
            NOW.addAndGet(micros);
        }

        /** Does what Redis would do if this were its own time: drops an expired key when it is next used. */
        private void expire(List<Charge> used) {
            long nowMillis = NOW.get() / 1000;
            for (Charge charge : used) {
                byte[] key = KEYS.of(charge.counter());
                long expiresAt = REDIS.pexpiretime(key);
                assertThat(expiresAt).as("a key without an expiry").isNotEqualTo(-1);
                if (nowMillis > expiresAt) {
                    REDIS.del(key);
                }
            }
        }

        void checkPromises() {
            for (int i = 0; i < charges.size(); i++) {
                int limit = i;
                Rule rule = charges.get(i).rule();
                Promises.check(
                        rule,
                        admitted.stream()
                                .map(each -> new Granted(
                                        each.at()
                                                + each.lua()
                                                        .verdicts()
                                                        .get(limit)
                                                        .waitMicros(),
                                        rule.cost()))
                                .toList());
            }
        }

        private static List<String> facts(Decision decision) {
            return decision.verdicts().stream()
                    .map(v -> v.outcome() + " wait " + v.waitMicros() + " remaining " + v.remaining() + " reset "
                            + v.resetMicros() + " taken " + (v.grant() != null))
                    .toList();
        }
    }
}
