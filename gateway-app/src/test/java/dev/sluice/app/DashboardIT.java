package dev.sluice.app;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;

/** The dashboard in a real browser. It leaves screenshots in target/. */
@Tag("chromium")
@Tag("patient")
class DashboardIT {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";
    private static final String API_KEY = "sk-live-0123456789abcdef";

    @AutoClose
    private final Upstream upstream = new Upstream("upstream");

    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @AutoClose
    private final GatewayProcess gateway = GatewayProcess.shipped(new Config(upstream.url())
                    .redis(redis.url())
                    .set("sluice", "{admin.token: s3cret, trusted-proxies: [127.0.0.1], user.header: User}")
                    .set("sluice.queue.secret", QueueStorageIT.SECRET)
                    .set("sluice.key-prefix", "sluice")
                    .route("login", "RateLimit=5/min")
                    .route(
                            "orders",
                            Config.rateLimit("rate: 30/s, burst: 5, key: route, max-wait: 1s"),
                            "CircuitBreaker")
                    .route("profile", "RateLimit=2/h,user")
                    .route("search", "RateLimit=40/s,header:X-Api-Key", "CircuitBreaker")
                    .routeTo("stock", Upstream.dead(), "CircuitBreaker"))
            .ready();

    @AutoClose("quit")
    private final ChromeDriver browser = browser();

    @AutoClose("shutdownNow")
    private final ScheduledExecutorService traffic = Executors.newSingleThreadScheduledExecutor();

    private static ChromeDriver browser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(Processes.run("sh", "-c", "command -v chromium"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--window-size=1280,1090");
        if (System.getProperty("user.name").equals("root")) {
            options.addArguments("--no-sandbox");
        }
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(new File(Processes.run("sh", "-c", "command -v chromedriver")))
                        .build(),
                options);
    }

    @Test
    void anEngineerSeesWhatIsHappeningAndCanActOnIt() throws IOException {
        browser.get("http://admin:s3cret@127.0.0.1:" + gateway.adminPort() + "/");
        sendTraffic();
        gateway.http().statuses(4, "/profile", "User", MARKUP);
        awaitText("store", "Redis, 1 node");
        awaitText("breakers", "stock open 100 % of 10");
        awaitText("callers", MARKUP);
        awaitText("callers", "••••cdef");
        assertThat(text("callers")).contains("203.0.113.9", "••••cdef").doesNotContain(API_KEY);
        assertThat(browser.findElements(By.tagName("img"))).isEmpty();
        await().pollInSameThread()
                .untilAsserted(
                        () -> assertThat(Double.parseDouble(browser.findElement(By.cssSelector("#totals .refused b"))
                                        .getText()))
                                .isGreaterThan(1));

        browser.findElement(By.xpath("//option[starts-with(., 'profile')]")).click();
        browser.findElement(By.name("key")).sendKeys(MARKUP + "\n");
        awaitText("answer", "0 left of 2/1h");
        screenshot("dashboard");
        confirm(By.id("reset"));
        awaitText("answer", "2 left of 2/1h");
        assertThat(gateway.http().get("/profile", "User", MARKUP).status()).isEqualTo(200);

        retryADeadLetter();
        confirm(By.cssSelector("[title='Open search']"));
        awaitText("breakers", "search forced open");
        redis.kill();
        awaitText("alarm", "Limits follow on-store-failure");
        screenshot("dashboard-outage");
        assertThat((List<?>) browser.executeScript(
                        "return performance.getEntriesByType('resource').map(each => new URL(each.name).hostname)"))
                .isNotEmpty()
                .allMatch("127.0.0.1"::equals);
    }

    private void retryADeadLetter() {
        // The stored request, as if it had been accepted long ago.
        Processes.run(
                "sh", "-c", "sed 's/ [*] / 1-0 /' " + QueueStorageIT.FORMAT_1 + " | redis-cli -p " + redis.port());
        awaitText("letters", "not delivered within 24 hours");
        confirm(By.cssSelector("[title^='Retry']"));
        await().untilAsserted(() -> assertThat(upstream.received("/orders"))
                .anyMatch(order -> order.text().equals("a customer's address")));
    }

    private void sendTraffic() {
        Random random = new Random(1);
        Http http = gateway.http();
        traffic.scheduleAtFixedRate(
                () -> {
                    int wave = (int) (3 + 2.5 * Math.sin(System.currentTimeMillis() / 2500.0));
                    IntStream.range(0, wave + 2).forEach(i -> http.getLater("/search", "X-Api-Key", API_KEY));
                    IntStream.range(0, random.nextInt(6)).forEach(i -> http.getLater("/orders"));
                    http.getLater("/login", "X-Forwarded-For", "203.0.113." + (random.nextInt(3) == 0 ? 41 : 9));
                    http.getLater("/stock");
                },
                0,
                100,
                MILLISECONDS);
    }

    private void confirm(By button) {
        browser.findElement(button).click();
        browser.switchTo().alert().accept();
    }

    private String text(String id) {
        return browser.findElement(By.id(id)).getText();
    }

    private void awaitText(String id, String expected) {
        await().pollInSameThread().untilAsserted(() -> assertThat(text(id)).contains(expected));
    }

    private void screenshot(String name) throws IOException {
        Files.write(Path.of("target", name + ".png"), browser.getScreenshotAs(OutputType.BYTES));
    }
}
