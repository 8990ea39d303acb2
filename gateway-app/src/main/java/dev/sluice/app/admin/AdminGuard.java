package dev.sluice.app.admin;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.filters.reply.ReplyWriter;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.Order;
import org.springframework.http.CacheControl;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Admits to all but health and metrics only those with the token or, without one, callers on this machine. The Host
 * is checked too, because a web page can make a browser on this machine call any name that resolves to the loopback.
 */
@Order(0)
final class AdminGuard implements WebFilter {
    private static final Pattern LOOPBACK_HOST = Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[::1])(:\\d+)?");

    private final @Nullable String token;
    private final Pattern open;

    AdminGuard(@Nullable String token, String actuatorPath) {
        this.token = token;
        this.open = Pattern.compile(Pattern.quote(actuatorPath) + "/(health(/\\w+)*|prometheus)");
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        ServerHttpResponse response = exchange.getResponse();
        if (open.matcher(exchange.getRequest().getPath().pathWithinApplication().value())
                .matches()) {
            return chain.filter(exchange);
        }
        if (token == null && !isLocal(exchange, headers)) {
            return ReplyWriter.write(
                    ProblemDetails.of(
                                    HttpResponseStatus.FORBIDDEN,
                                    "Without sluice.admin.token, this is served only to localhost.")
                            .toResponse(),
                    response);
        }
        if (token != null && !MessageDigest.isEqual(offeredToken(headers), token.getBytes(UTF_8))) {
            // A browser asks for the token as a password, and then sends it with the dashboard's calls.
            response.getHeaders()
                    .addAll(
                            HttpHeaders.WWW_AUTHENTICATE,
                            List.of(
                                    "Bearer",
                                    "Basic realm=\"Sluice: the admin token is the password\", charset=\"UTF-8\""));
            return ReplyWriter.write(
                    ProblemDetails.of(
                                    HttpResponseStatus.UNAUTHORIZED, "This needs sluice.admin.token as a bearer token.")
                            .toResponse(),
                    response);
        }
        response.getHeaders().setCacheControl(CacheControl.noStore());
        response.getHeaders().set("X-Content-Type-Options", "nosniff");
        response.getHeaders()
                .set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'");
        return chain.filter(exchange);
    }

    private static boolean isLocal(ServerWebExchange exchange, HttpHeaders headers) {
        return contextOf(exchange).client().peer().isLoopbackAddress()
                && LOOPBACK_HOST
                        .matcher(String.valueOf(headers.getFirst(HttpHeaders.HOST)))
                        .matches();
    }

    private static byte[] offeredToken(HttpHeaders headers) {
        String[] credentials =
                String.valueOf(headers.getFirst(HttpHeaders.AUTHORIZATION)).split(" ", 2);
        if (credentials.length == 2 && credentials[0].equalsIgnoreCase("Bearer")) {
            return credentials[1].getBytes(ISO_8859_1);
        }
        try {
            String pair = new String(Base64.getDecoder().decode(credentials[credentials.length - 1]), UTF_8);
            return credentials[0].equalsIgnoreCase("Basic")
                    ? pair.substring(pair.indexOf(':') + 1).getBytes(UTF_8)
                    : new byte[0];
        } catch (IllegalArgumentException notBase64) {
            return new byte[0];
        }
    }
}
