package dev.sluice.core.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.LeakyBucket;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.Verdict.Outcome;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What every store must do, as timelines on a supplied clock. */
public abstract class StoreContract {
    protected static final long MILLI = 1000;
    protected static final long SECOND = 1_000_000;
    protected static final long MINUTE = 60 * SECOND;
    protected static final long HOUR = 60 * MINUTE;

    /** Far ahead of the real time, so that Redis expires nothing by itself. */
    protected static final AtomicLong NOW = new AtomicLong();

    private CounterId limit;
    private CounterId key;

    protected abstract Store store();

    @BeforeEach
    void startAfresh() {
        limit = CounterId.of(UUID.randomUUID().toString());
        key = key("alice");
        setTime("2100-01-01T00:00:00Z");
    }

    public static Stream<Quota> threeAMinute() {
        return Stream.of(sliding("3/min"), fixed("3/min", "UTC"), bucket("3/min", 3));
    }

    public static Stream<Quota> paced() {
        return Stream.of(new LeakyBucket(Rate.parse("3/min")), new WarmUp(Rate.parse("3/min"), MINUTE));
    }

    public static Stream<Quota> everyRate() {
        return Stream.concat(threeAMinute(), paced());
    }

    @ParameterizedTest
    @MethodSource("everyRate")
    void parallelRequestsOnANewKeyGetExactlyTheLimit(Quota quota) {
        List<CompletableFuture<Decision>> answers = IntStream.range(0, 64)
                .parallel()
                .mapToObj(i -> store().charge(List.of(new Charge(key, Rule.of(quota)))))
                .toList();
        assertThat(answers.stream().filter(answer -> answer.join().admitted())).hasSize((int) quota.capacity(1));
    }

    @ParameterizedTest
    @MethodSource("everyRate")
    void aRefusedRequestFitsExactlyWhenItsWaitHasPassed(Quota quota) {
        advance(7 * SECOND + 1);
        admitted(quota, 10);
        Verdict refusal = ask(Rule.of(quota));
        assertThat(refusal.resetMicros()).isPositive().isLessThanOrEqualTo(refusal.waitMicros());
        advance(refusal.waitMicros() - 1);
        assertThat(admitted(quota, 1)).isZero();
        advance(1);
        assertThat(admitted(quota, 1)).isOne();
    }

    @Test
    void aBucketHammeredAcrossAClockSecondReturnsTokensOneByOne() {
        Quota bucket = bucket("10/s", 10);
        advance(998 * MILLI);
        assertThat(admitted(bucket, 20)).isEqualTo(10);
        advance(4 * MILLI);
        assertThat(admitted(bucket, 20)).isZero();
        advance(96 * MILLI);
        assertThat(admitted(bucket, 20)).isOne();
    }

    @Test
    void aBucketPassesABurstThatALeakyBucketSpaces() {
        assertThat(waits(Rule.of(bucket("10/s", 100)), key, 50)).containsOnly(0L);
        assertThat(waits(Rule.of(new LeakyBucket(Rate.parse("10/s"))).withMaxWait(5 * SECOND), key("bob"), 50))
                .isEqualTo(LongStream.range(0, 50)
                        .map(i -> i * 100 * MILLI)
                        .boxed()
                        .toList());
    }

    @Test
    void aSlidingWindowAdmitsAtTheInstantItsOldestSliceLeaves() {
        Quota window = sliding("2/min");
        admitted(window, 1);
        advance(30 * SECOND);
        admitted(window, 1);
        advance(30 * SECOND - 1);
        assertThat(admitted(window, 5)).isZero();
        advance(1);
        assertThat(admitted(window, 5)).isOne();
    }

    @Test
    void warmUpFollowsGuavasCurveAndCoolsAgain() {
        Rule rule = Rule.of(new WarmUp(Rate.parse("2/s"), 4 * SECOND)).withMaxWait(MINUTE);
        List<Long> grants = LongStream.of(0, 1375, 2500, 3375, 4000, 4500, 5000, 5500)
                .mapToObj(millis -> millis * MILLI)
                .toList();
        assertThat(waits(rule, key, 8)).isEqualTo(grants);
        advance(5500 * MILLI + 4500 * MILLI);
        assertThat(waits(rule, key, 8)).isEqualTo(grants);
    }

    @ParameterizedTest
    @MethodSource("threeAMinute")
    void aChangedCountKeepsWhatWasUsed(Quota three) {
        assertThat(admitted(three, 3)).isEqualTo(3);
        assertThat(admitted(three.scaled(count -> 2), 9)).isZero();
        assertThat(admitted(three.scaled(count -> 5), 9)).isEqualTo(2);
    }

    @ParameterizedTest
    @MethodSource("everyRate")
    void aClockThatStepsBackGivesNoQuotaAndLocksOutForOnePeriodAtMost(Quota quota) {
        advance(10 * SECOND);
        admitted(quota, 10);
        advance(-HOUR - 17 * SECOND);
        assertThat(admitted(quota, 10)).isZero();
        advance(MINUTE);
        assertThat(admitted(quota, 10)).isPositive();
    }

    @ParameterizedTest
    @CsvSource({
        "1/day, 2100-03-27T23:00:00Z, 23",
        "1/day, 2100-10-30T22:00:00Z, 25",
        "1/week, 2100-01-03T23:00:00Z, 168",
        "1/month, 2104-01-31T23:00:00Z, 696",
        "1/month, 2104-02-28T23:00:00Z, 24"
    })
    void calendarWindowsEndAtLocalMidnight(String rate, String berlinMidnight, long hours) {
        Quota window = fixed(rate, "Europe/Berlin");
        setTime(berlinMidnight);
        assertThat(admitted(window, 2)).isOne();
        advance(hours * HOUR - 1);
        assertThat(ask(Rule.of(window)).waitMicros()).isOne();
        advance(1);
        assertThat(admitted(window, 2)).isOne();
    }

    @ParameterizedTest
    @MethodSource("threeAMinute")
    void aRefusalByOneLimitCostsNothingAgainstAnother(Quota perRoute) {
        List<Charge> both =
                List.of(new Charge(key("route"), Rule.of(perRoute)), new Charge(key, Rule.of(sliding("1/min"))));
        assertThat(IntStream.range(0, 20)
                        .filter(i -> store().charge(both).join().admitted()))
                .hasSize(1);
        assertThat(ask(Rule.of(perRoute), key("route")).remaining()).isOne();
    }

    @ParameterizedTest
    @MethodSource("everyRate")
    void waitersAreGrantedInOrderAndTheLastCanWithdraw(Quota quota) {
        Rule patient = Rule.of(quota).withMaxWait(HOUR);
        assertThat(waits(patient, key, 7)).isSorted().last().isNotEqualTo(0L);
        Verdict last = ask(patient);
        advance(MILLI);
        giveBack(last);
        assertThat(ask(patient).waitMicros()).isEqualTo(last.waitMicros() - MILLI);
    }

    @ParameterizedTest
    @MethodSource("paced")
    void aReservationThatOthersStandBehindIsNotRefunded(Quota quota) {
        Rule patient = Rule.of(quota).withMaxWait(HOUR);
        ask(patient);
        Verdict middle = ask(patient);
        Verdict last = ask(patient);
        giveBack(middle);
        assertThat(ask(patient).waitMicros()).isGreaterThanOrEqualTo(last.waitMicros() + 20 * SECOND);
    }

    @ParameterizedTest
    @MethodSource("threeAMinute")
    void aLateRefundDoesNotReachQuotaThatHasReturnedMeanwhile(Quota quota) {
        Verdict early = ask(Rule.of(quota));
        advance(MINUTE);
        assertThat(admitted(quota, 9)).isEqualTo(3);
        giveBack(early);
        assertThat(admitted(quota, 9)).isZero();
    }

    @ParameterizedTest
    @MethodSource("threeAMinute")
    void aCostTakesSeveralUnitsAndADebtTakesThemRegardless(Quota quota) {
        Rule two = Rule.of(quota).withCost(2);
        assertThat(ask(two).remaining()).isOne();
        assertThat(ask(two).outcome()).isEqualTo(Outcome.EXCEEDED);
        ask(two.withCost(100).withMode(Rule.Mode.DEBT));
        advance(MINUTE - 1);
        assertThat(admitted(quota, 9)).isZero();
    }

    @Test
    void aShadowLimitCountsAndReportsButAdmits() {
        List<Charge> shadow = List.of(new Charge(key, Rule.of(sliding("1/min")).withMode(Rule.Mode.SHADOW)));
        assertThat(store().charge(shadow).join().verdicts().get(0).isOver()).isFalse();
        Decision second = store().charge(shadow).join();
        assertThat(second.verdicts().get(0).isOver()).isTrue();
        assertThat(second.admitted()).isTrue();
        assertThat(second.waitMicros()).isZero();
    }

    @ParameterizedTest
    @MethodSource("threeAMinute")
    void aPeekTakesNothingAndAResetStartsAfresh(Quota quota) {
        admitted(quota, 1);
        assertThat(ask(Rule.of(quota).withMode(Rule.Mode.PEEK)).remaining()).isEqualTo(2);
        assertThat(admitted(quota, 9)).isEqualTo(2);
        ask(Rule.of(quota).withMode(Rule.Mode.RESET));
        assertThat(admitted(quota, 9)).isEqualTo(3);
    }

    @Test
    void slotsReturnWhenGivenBack() {
        Rule two = Rule.of(new Slots(2, 10 * SECOND));
        Verdict first = ask(two);
        assertThat(admitted(two.quota(), 5)).isOne();
        giveBack(first);
        assertThat(admitted(two.quota(), 5)).isOne();
    }

    @Test
    void keyValuesThatLookAlikeAreDistinct() {
        Rule once = Rule.of(sliding("1/min"));
        Stream<CounterId> keys = Stream.of(
                key("a:b", "c"),
                key("a", "b:c"),
                key("a:b:c"),
                key("{x}"),
                key("x"),
                key("AB"),
                key("ab"),
                key("k".repeat(4096)),
                key("k".repeat(4097)));
        assertThat(keys.map(each -> ask(once, each).outcome())).containsOnly(Outcome.FITS);
    }

    private CounterId key(String... value) {
        return CounterId.of(value).under(limit);
    }

    private Verdict ask(Rule rule) {
        return ask(rule, key);
    }

    private Verdict ask(Rule rule, CounterId counter) {
        return store().charge(List.of(new Charge(counter, rule)))
                .join()
                .verdicts()
                .get(0);
    }

    private long admitted(Quota quota, int requests) {
        return IntStream.range(0, requests)
                .filter(i -> !ask(Rule.of(quota)).isOver())
                .count();
    }

    private List<Long> waits(Rule rule, CounterId counter, int requests) {
        return IntStream.range(0, requests)
                .mapToObj(i -> ask(rule, counter).waitMicros())
                .toList();
    }

    /** Returns once the refund has landed: a later charge in the same cluster slot cannot pass it. */
    private void giveBack(Verdict verdict) {
        verdict.undo();
        ask(Rule.of(sliding("1/s")), new CounterId(key.tag(), 1, 1));
    }

    private static Quota sliding(String rate) {
        return new SlidingWindow(Rate.parse(rate), SlidingWindow.DEFAULT_SLICES);
    }

    private static Quota fixed(String rate, String zone) {
        return new FixedWindow(Rate.parse(rate), ZoneId.of(zone));
    }

    private static Quota bucket(String rate, long burst) {
        return new TokenBucket(Rate.parse(rate), burst);
    }

    private static void setTime(String instant) {
        NOW.set(Instant.parse(instant).getEpochSecond() * SECOND);
    }

    protected static void advance(long micros) {
        NOW.addAndGet(micros);
    }
}
