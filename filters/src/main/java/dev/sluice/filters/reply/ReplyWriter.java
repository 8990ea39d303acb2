package dev.sluice.filters.reply;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_HEADER_NAMES;

import dev.sluice.engine.ReplyChooser;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.reply.ReplyChoice;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.reply.StaleCopy;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.internals.StockRetries;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.upstream.Resender;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Sends what the engine has chosen in an upstream's place. */
public final class ReplyWriter {
    /** What a delivery from the queue ends with in place of a refusal. */
    public static final class Withheld extends RuntimeException {
        private final transient Refusal refusal;

        Withheld(Refusal refusal) {
            super(null, null, false, false);
            this.refusal = refusal;
        }

        public Refusal refusal() {
            return refusal;
        }
    }

    private final Resender resender;

    public ReplyWriter(Resender resender) {
        this.resender = resender;
    }

    public static Mono<Void> write(Response response, ServerHttpResponse to) {
        to.setRawStatusCode(response.status());
        response.headers().forEach(to.getHeaders()::set);
        return to.writeWith(Mono.just(to.bufferFactory().wrap(response.body().duplicate())));
    }

    /** Answers with this response, whatever the request. */
    public static Mono<Void> answer(ExchangeView request, Response response) {
        takeOver(request);
        return write(response, request.response());
    }

    /** Answers with the reply if it applies to this request, else with the refusal. */
    public Mono<Void> refuse(ExchangeView request, Reply reply, Refusal refusal) {
        return request.context().delivery() != null
                ? Mono.error(new Withheld(refusal))
                : send(request, reply, refusal, () -> answer(request, refusal.toResponse()));
    }

    /** As {@link #refuse}, but where no part of the reply applies, the first outcome stands. */
    public Mono<Void> send(ExchangeView request, Reply reply, Refusal refusal, Supplier<Mono<Void>> firstOutcome) {
        ReplyChoice choice = ReplyChooser.choose(reply, refusal, request, request.context());
        if (choice == null) {
            return firstOutcome.get();
        }
        takeOver(request);
        if (choice instanceof Reply.Forward forward) {
            return resender.forward(request, forward);
        }
        return choice instanceof StaleCopy copy
                ? write(copy, request.response())
                : write((Response) choice, request.response());
    }

    /** Drops whatever an upstream has answered, and ends the retries. */
    private static void takeOver(ExchangeView request) {
        ServerWebExchangeUtils.reset(request.exchange());
        request.attributes().remove(CLIENT_RESPONSE_HEADER_NAMES);
        request.response().setStatusCode(null);
        request.context().markAnsweredByGateway();
        StockRetries.stop(request.attributes());
    }

    private static Mono<Void> write(StaleCopy copy, ServerHttpResponse to) {
        // The gateway's own CORS answer, where it has given one, is for this very request.
        to.getHeaders().putAll(copy.headers(!to.getHeaders().containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN)));
        to.setStatusCode(HttpStatus.OK);
        List<byte[]> parts = copy.parts();
        return parts.size() <= 1
                ? to.writeWith(Mono.just(to.bufferFactory().wrap(parts.isEmpty() ? new byte[0] : parts.get(0))))
                : to.writeWith(Flux.range(0, parts.size())
                        .concatMap(
                                i -> (i == 0 ? Mono.empty() : NettyAccess.whenSent(to))
                                        .then(Mono.fromSupplier(
                                                () -> to.bufferFactory().wrap(parts.get(i)))),
                                0));
    }
}
