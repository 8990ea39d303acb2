package dev.sluice.benchmarks;

import java.util.List;
import java.util.Random;

/** One request of the soak. Its target says all that the upstream needs to answer it, and both bodies follow from it. */
record SoakRequest(
        String route, String method, long id, int uploadBytes, int downloadBytes, int chunkBytes, Fault fault) {
    /** What the upstream does wrong. */
    enum Fault {
        NONE,
        FIRST_ATTEMPT_FAILS,
        LATER_ATTEMPTS_FAIL,
        RESET,
        GARBAGE,
        SILENCE,
        MISSING_BYTES,
        STALL_IN_BODY,
        SURPLUS_BYTES,
        SECOND_RESPONSE;

        static final List<Fault> BREAKING = List.of(values()).subList(RESET.ordinal(), values().length);
    }

    private static final List<String> METHODS = List.of("GET", "GET", "HEAD", "POST", "PUT");
    private static final List<Integer> CHUNK_BYTES = List.of(0, 0, 0, 700, 8192, 100_000);

    static SoakRequest random(String route, Random random) {
        String method = pick(METHODS, random);
        return new SoakRequest(
                route,
                method,
                random.nextLong(Long.MAX_VALUE),
                method.startsWith("P") ? size(random) : 0,
                size(random),
                pick(CHUNK_BYTES, random),
                Fault.NONE);
    }

    /** The inverse of {@link #head}'s first line. */
    static SoakRequest parse(String requestLine) {
        String[] words = requestLine.split("[ /,]+");
        return new SoakRequest(
                words[1],
                words[0],
                Long.parseLong(words[2]),
                Integer.parseInt(words[3]),
                Integer.parseInt(words[4]),
                Integer.parseInt(words[5]),
                Fault.valueOf(words[6]));
    }

    static <T> T pick(List<T> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Mostly small, and never too large to be replayed or kept. */
    private static int size(Random random) {
        int kind = random.nextInt(20);
        return random.nextInt(kind == 0 ? 900_000 : kind < 5 ? 70_000 : 2000);
    }

    SoakRequest with(Fault other) {
        return new SoakRequest(route, method, id, uploadBytes, downloadBytes, chunkBytes, other);
    }

    SoakRequest with(String otherMethod, int upload, int download) {
        return new SoakRequest(route, otherMethod, id, upload, download, chunkBytes, fault);
    }

    boolean isHead() {
        return method.equals("HEAD");
    }

    byte[] upload() {
        return HttpMessage.content(~id, uploadBytes);
    }

    byte[] download() {
        return HttpMessage.content(id, downloadBytes);
    }

    String head() {
        return "%s /%s/%d,%d,%d,%d,%s".formatted(method, route, id, uploadBytes, downloadBytes, chunkBytes, fault)
                + HttpConnection.HOST;
    }

    byte[] encode() {
        return method.startsWith("P")
                ? HttpMessage.encode(head(), upload(), chunkBytes)
                : HttpMessage.bytes(head() + "\r\n");
    }

    /** Whether this is the upstream's good answer to this very request. */
    boolean isAnsweredBy(HttpMessage response) {
        return response.status() == 200
                && Long.toString(id).equals(response.headers().get("X-Id"))
                && HttpMessage.checksum(response.body())
                        .equals(HttpMessage.checksum(isHead() ? new byte[0] : download()));
    }
}
