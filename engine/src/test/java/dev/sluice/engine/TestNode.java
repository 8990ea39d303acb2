package dev.sluice.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Store;
import dev.sluice.engine.fixture.FakeRequest;
import dev.sluice.engine.limit.Limit;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** One node's enforcer, whose store and event loop share a clock that moves only when the test moves it. */
final class TestNode {
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final LimitEnforcer enforcer;
    private long nowMicros = 20_000 * Period.DAY_MICROS;

    TestNode() {
        this(LimitHeaders.Style.ALL, store -> store);
    }

    TestNode(LimitHeaders.Style style, UnaryOperator<Store> around) {
        channel.freezeTime();
        enforcer = new LimitEnforcer(around.apply(new MemoryStore(() -> nowMicros, 1000)), style);
    }

    void advance(long millis) {
        nowMicros += millis * 1000;
        channel.advanceTimeBy(millis, MILLISECONDS);
        channel.runPendingTasks();
    }

    Call send(Limit... limits) {
        return send(FakeRequest.get("/"), limits);
    }

    Call send(FakeRequest request, Limit... limits) {
        return open(request).meet(limits);
    }

    Call open(FakeRequest request) {
        return new Call(request);
    }

    /** Sends requests until one is not admitted at once, and returns how many were. They stay in flight. */
    int room(Limit limit) {
        return (int) IntStream.range(0, 1000)
                .takeWhile(i -> send(limit).isAdmitted())
                .count();
    }

    final class Call {
        final RequestContext context;
        private final FakeRequest request;
        private LimitEnforcer.Result result;

        private Call(FakeRequest request) {
            this.request = request;
            this.context = new RequestContext(request.client(), channel.eventLoop(), false);
        }

        Call meet(Limit... limits) {
            result = enforcer.decide(LimitEnforcer.checks(List.of(limits), request, context), context);
            return this;
        }

        Call answered(int status, Map<String, String> headers) {
            context.noteAnswer(status, headers::get, 1_000_000);
            return this;
        }

        boolean isAdmitted() {
            return result() instanceof LimitEnforcer.Admitted;
        }

        boolean isWaiting() {
            return result() instanceof LimitEnforcer.Waiting;
        }

        boolean isRefused() {
            return result() instanceof LimitEnforcer.Refused;
        }

        LimitEnforcer.Refused refused() {
            assertThat(result()).isInstanceOf(LimitEnforcer.Refused.class);
            return (LimitEnforcer.Refused) result();
        }

        void hangUp() {
            ((LimitEnforcer.Waiting) result).cancel().run();
            context.end();
        }

        /** The response begins. */
        HttpHeaders headers() {
            return headers(new DefaultHttpHeaders());
        }

        HttpHeaders headers(HttpHeaders upstreams) {
            enforcer.writeHeaders(context, upstreams);
            return upstreams;
        }

        private LimitEnforcer.Result result() {
            channel.runPendingTasks();
            return result instanceof LimitEnforcer.Waiting waiting
                    ? waiting.later().getNow(result)
                    : result;
        }
    }
}
