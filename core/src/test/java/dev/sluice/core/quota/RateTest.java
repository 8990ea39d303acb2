package dev.sluice.core.quota;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateTest {
    @ParameterizedTest
    @CsvSource({
        "10/s, 10/1s",
        "10r/s, 10/1s",
        "10 RPS, 10/1s",
        "100/M, 100/1min",
        "100 per Minute, 100/1min",
        "100 requests per 60 seconds, 100/1min",
        "5 / 10s, 5/10s",
        "1000/hr, 1000/1h",
        "50000/day, 50000/1day",
        "7/24h, 7/1day",
        "1/week, 1/1week",
        "9/month, 9/1month",
        "0/s, 0/1s",
        "3/250ms, 3/250ms"
    })
    void readsRatesAsPeopleTypeThem(String typed, String canonical) {
        assertThat(Rate.parse(typed)).hasToString(canonical);
    }

    @ParameterizedTest
    @CsvSource({
        "10, is not a rate",
        "1.5/s, whole count",
        "-1/s, is not a rate",
        "10/fortnight, is not a period",
        "10/0s, from 1 ms",
        "1/999999999week, to 12 months",
        "9999999999999/s, count must be"
    })
    void namesWhatIsWrong(String typed, String cause) {
        assertThatThrownBy(() -> Rate.parse(typed)).hasMessageContaining(cause);
    }
}
