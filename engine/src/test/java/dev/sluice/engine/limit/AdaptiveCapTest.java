package dev.sluice.engine.limit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.request.Attempts;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdaptiveCapTest {
    private final AdaptiveCap cap = new AdaptiveCap(new AdaptiveCap.Range(8, 200));
    private final int initial = cap.current();

    @Test
    void itAdmitsAsManyAsItsCapAndOneMoreForEachThatLeaves() {
        List<Consumer<Attempts.Result>> inFlight = fill();

        assertThat(inFlight).hasSize(initial);
        inFlight.get(0).accept(null);
        assertThat(fill()).hasSize(1);
    }

    @Test
    void itStartsWithinItsRange() {
        assertThat(new AdaptiveCap(new AdaptiveCap.Range(1, 3)).current()).isEqualTo(3);
        assertThat(new AdaptiveCap(new AdaptiveCap.Range(50, 90)).current()).isEqualTo(50);
    }

    @Test
    void itGrowsToMaxWhileLatencyIsSteady() {
        assertThat(rounds(60, 200, 10)).isSorted().endsWith(200);
    }

    @Test
    void itGrowsOneStepARoundHoweverManyAnswersThatHas() {
        assertThat(rounds(1, 200, 10).get(0)).isBetween(initial + 1, initial + 5);
    }

    @Test
    void itDoesNotGrowWhileItIsHardlyUsed() {
        for (int i = 0; i < 50; i++) {
            cap.tryEnter().accept(answer(200, 10));
        }

        assertThat(cap.current()).isEqualTo(initial);
    }

    @Test
    void itShrinksWhenLatencyRisesAndRecoversWhenThatFalls() {
        rounds(40, 200, 10);
        int grown = cap.current();

        rounds(15, 200, 50);
        assertThat(cap.current()).isLessThan(grown / 4);
        rounds(40, 200, 10);
        assertThat(cap.current()).isGreaterThan(grown / 2);
    }

    @Test
    void itToleratesASmallRiseInLatency() {
        rounds(1, 200, 10);

        assertThat(rounds(10, 200, 14)).isSorted().doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @CsvSource(
            value = {"429", "503", "504", "failed"},
            nullValues = "failed")
    void itShrinksToMinOnOverloadHoweverQuickTheAnswer(Integer status) {
        rounds(5, 200, 10);

        assertThat(rounds(60, status, 1))
                .isSortedAccordingTo(Comparator.reverseOrder())
                .endsWith(8);
    }

    @ParameterizedTest
    @CsvSource({"400", "404", "500"})
    void quickErrorsChangeNothing(int status) {
        assertThat(rounds(10, status, 1)).containsOnly(initial);
    }

    @ParameterizedTest
    @CsvSource({"404, 0", "503, 0", "404, 3", "503, 3"})
    void aQuickErrorDoesNotPassForTheUnloadedLatency(int status, int goodRoundsBefore) {
        rounds(goodRoundsBefore, 200, 10);
        rounds(1, status, 1);

        assertThat(rounds(60, 200, 10)).endsWith(200);
    }

    @Test
    void itSettlesNearWhatTheUpstreamCanServeAtOnce() {
        List<Integer> caps = new ArrayList<>();
        for (int round = 0; round < 90; round++) {
            // 40 workers, behind which the rest stand in line.
            caps.addAll(rounds(1, 200, Math.max(100, 100 * cap.current() / 40)));
        }

        assertThat(caps.subList(40, 90)).allSatisfy(each -> assertThat(each).isBetween(40, 80));
    }

    @Test
    void itLearnsThatTheUpstreamHasBecomeSlowerForGood() {
        rounds(5, 200, 10);

        assertThat(rounds(180, 200, 100)).endsWith(200);
    }

    /** In each round more requests come than fit, and all get the same answer. Returns the cap after each. */
    private List<Integer> rounds(int count, Integer status, long millis) {
        List<Integer> caps = new ArrayList<>();
        for (int round = 0; round < count; round++) {
            fill().forEach(leave -> leave.accept(answer(status, millis)));
            caps.add(cap.current());
        }
        return caps;
    }

    private List<Consumer<Attempts.Result>> fill() {
        return Stream.generate(cap::tryEnter)
                .limit(1000)
                .takeWhile(Objects::nonNull)
                .toList();
    }

    private static Attempts.Result answer(Integer status, long millis) {
        return new Attempts.Result(status, millis * 1_000_000);
    }
}
