package dev.sluice.filters.request;

import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/** Runs one step of a request and then another, chosen by how the first ended: then and onErrorResume in one operator. */
public final class MonoThen extends Mono<Void> {
    private final Mono<Void> first;
    private final Function<@Nullable Throwable, Mono<Void>> next;

    private MonoThen(Mono<Void> first, Function<@Nullable Throwable, Mono<Void>> next) {
        this.first = first;
        this.next = next;
    }

    /** The function is given the first step's error, or null if it completed. */
    public static Mono<Void> of(Mono<Void> first, Function<@Nullable Throwable, Mono<Void>> next) {
        return new MonoThen(first, next);
    }

    /** Takes the step now, and turns its exception into the error that deferring would have given. */
    public static Mono<Void> now(Supplier<Mono<Void>> step) {
        try {
            return step.get();
        } catch (RuntimeException e) {
            return Mono.error(e);
        }
    }

    @Override
    public void subscribe(CoreSubscriber<? super Void> actual) {
        Steps steps = new Steps(actual, next);
        actual.onSubscribe(steps);
        first.subscribe(steps);
    }

    private static final class Steps implements CoreSubscriber<Void>, Subscription {
        private final CoreSubscriber<? super Void> actual;
        private final Function<@Nullable Throwable, Mono<Void>> next;
        private volatile @Nullable Subscription current;
        private volatile boolean cancelled;
        private boolean inSecond;

        Steps(CoreSubscriber<? super Void> actual, Function<@Nullable Throwable, Mono<Void>> next) {
            this.actual = actual;
            this.next = next;
        }

        @Override
        public Context currentContext() {
            return actual.currentContext();
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            current = subscription;
            if (cancelled) {
                subscription.cancel();
            } else {
                subscription.request(Long.MAX_VALUE);
            }
        }

        @Override
        public void onNext(Void nothing) {}

        @Override
        public void onError(Throwable error) {
            if (inSecond) {
                actual.onError(error);
            } else {
                goOn(error);
            }
        }

        @Override
        public void onComplete() {
            if (inSecond) {
                actual.onComplete();
            } else {
                goOn(null);
            }
        }

        @Override
        public void request(long values) {}

        @Override
        public void cancel() {
            cancelled = true;
            Subscription subscription = current;
            if (subscription != null) {
                subscription.cancel();
            }
        }

        private void goOn(@Nullable Throwable error) {
            inSecond = true;
            now(() -> next.apply(error)).subscribe(this);
        }
    }
}
