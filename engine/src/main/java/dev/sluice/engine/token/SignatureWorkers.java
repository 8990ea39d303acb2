package dev.sluice.engine.token;

import dev.sluice.core.store.DaemonThreads;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/** Checks public-key signatures, which take up to milliseconds each, off the event loops and on half the cores. */
final class SignatureWorkers {
    private static final int MAX_WAITING = 1024;

    private record Job(BooleanSupplier check, MonoSink<Boolean> sink, AtomicBoolean cancelled) {}

    private final FairQueue<Job> waiting = new FairQueue<>(MAX_WAITING);
    private final ExecutorService threads = Executors.newFixedThreadPool(
            Math.max(1, Runtime.getRuntime().availableProcessors() / 2), DaemonThreads.named("sluice-tokens"));

    /** Empty if the check had to make room for another client's. */
    Mono<Boolean> submit(String client, BooleanSupplier check) {
        return Mono.create(sink -> {
            Job job = new Job(check, sink, new AtomicBoolean());
            sink.onCancel(() -> job.cancelled().set(true));
            Job dropped = waiting.add(client, job);
            if (dropped == null) {
                // One task for each waiting job; the queue says whose turn it is.
                threads.execute(this::runNext);
            } else {
                dropped.sink().success();
            }
        });
    }

    void close() {
        threads.shutdownNow();
    }

    private void runNext() {
        Job job = waiting.poll();
        if (job != null && !job.cancelled().get()) {
            try {
                job.sink().success(job.check().getAsBoolean());
            } catch (RuntimeException e) {
                job.sink().error(e);
            }
        }
    }
}
