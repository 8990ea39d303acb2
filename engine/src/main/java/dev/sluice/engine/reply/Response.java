package dev.sluice.engine.reply;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;

/** A whole response, ready to send. Many requests may share its body, so nobody may move that buffer's position. */
public record Response(int status, Map<String, String> headers, ByteBuffer body) implements ReplyChoice {
    /** With these headers too, which replace any of the same name. */
    public Response with(Map<String, String> more) {
        Map<String, String> all = new LinkedHashMap<>(headers);
        all.putAll(more);
        return new Response(status, all, body);
    }
}
