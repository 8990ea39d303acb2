package dev.sluice.app.server;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.management.UnixOperatingSystemMXBean;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.lang.management.ManagementFactory;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Bounds one port's connections, by their number and by the heap that their requests' heads take. At the bound, the
 * one that has waited longest for its client is closed. A new one is refused only if none is waiting.
 */
final class ConnectionLimit implements MeterBinder {
    /** What a connection is taken to hold on the heap, with its request and that request's upstream connection. */
    static final int CONNECTION_BYTES = 12 * 1024;
    /** The part of it that is allowed for the head. */
    static final int USUAL_HEAD_BYTES = 4 * 1024;

    /** A larger head cannot have the last quarter of the room, so that few requests cannot shut out all others. */
    private static final int LARGE_HEAD_BYTES = 32 * 1024;
    /** Nor does it take the place of a connection whose request may just be on its way. */
    private static final long LARGE_DISPLACES_AFTER_NANOS = SECONDS.toNanos(2);
    /** For the admin port, Redis, logs and the JVM's own files. */
    private static final int OTHER_DESCRIPTORS = 400;

    private static final long RANKING_LIFE_NANOS = MILLISECONDS.toNanos(1000);
    private static final long RANKING_PAUSE_NANOS = MILLISECONDS.toNanos(100);

    interface Member {
        /** What it has held at most: its largest head, a body that waited on an HTTP/2 stream, and TLS. */
        int heldBytes();

        /** How long it has waited for its client, or a negative number if it is being served. Any thread may ask. */
        long waitedNanos();

        /** Closes it soon, or restores it to the limit if its client has acted meanwhile. */
        void closeIfWaited(long nanos);

        void close();
    }

    private record Waiting(Member member, long nanos) {}

    private final int maxConnections;
    private final long maxBytes;
    private final Map<Member, Integer> sizes = new HashMap<>();
    private final Queue<Waiting> longestFirst = new ArrayDeque<>();
    private final LongAdder displaced = new LongAdder();
    private final LongAdder refused = new LongAdder();
    private final LongAdder overShare = new LongAdder();
    private final ClientShares shares = new ClientShares(this);
    private long bytes;
    private long rankedNanos = System.nanoTime();
    private boolean foundFew;

    ConnectionLimit(int maxConnections, long maxBytes) {
        this.maxConnections = maxConnections;
        this.maxBytes = maxBytes;
    }

    /** Unless a number is given, as many as fit a quarter of the heap, with two descriptors for each. */
    static ConnectionLimit forThisNode(@Nullable Integer given) {
        long share = Runtime.getRuntime().maxMemory() / 4;
        if (given != null) {
            return new ConnectionLimit(given, Math.max(share, (long) given * CONNECTION_BYTES));
        }
        long descriptors = ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : Integer.MAX_VALUE;
        long forClients = Math.max(descriptors - OTHER_DESCRIPTORS, descriptors / 4) / 2;
        return new ConnectionLimit((int) Math.min(share / CONNECTION_BYTES, forClients), share);
    }

    /** Counts it at its present size, and closes it if no room can be made. */
    void admit(Member member) {
        boolean fits;
        synchronized (this) {
            restore(member);
            fits = makeRoomFor(member);
        }
        if (!fits) {
            refused.increment();
            member.close();
        }
    }

    /** Counts it, at its present size, without making room. */
    synchronized void restore(Member member) {
        int size = sizeOf(member);
        Integer before = sizes.put(member, size);
        bytes += size - (before == null ? 0 : before);
    }

    synchronized void remove(Member member) {
        Integer size = sizes.remove(member);
        bytes -= size == null ? 0 : size;
    }

    synchronized int size() {
        return sizes.size();
    }

    ClientShares shares() {
        return shares;
    }

    long maxBytes() {
        return maxBytes;
    }

    /** Its part of {@link #maxBytes}, by whichever of the two bounds it counts for more. */
    long roomTakenBy(Member member) {
        return Math.max(sizeOf(member), maxBytes / maxConnections);
    }

    void noteOverShare() {
        overShare.increment();
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        Gauge.builder("sluice.connections", this::size)
                .description("Open client connections and HTTP/2 streams")
                .register(registry);
        Gauge.builder("sluice.connections.max", () -> maxConnections)
                .description("sluice.client.max-connections")
                .register(registry);
        Map.of("waiting", displaced, "new", refused, "over-share", overShare)
                .forEach((state, count) -> FunctionCounter.builder("sluice.connections.shed", count, LongAdder::sum)
                        .description("Connections closed at the bound")
                        .tag("state", state)
                        .register(registry));
    }

    private static int sizeOf(Member member) {
        return CONNECTION_BYTES + Math.max(0, member.heldBytes() - USUAL_HEAD_BYTES);
    }

    private boolean makeRoomFor(Member member) {
        boolean large = member.heldBytes() > LARGE_HEAD_BYTES;
        long room = large ? maxBytes / 4 * 3 : maxBytes;
        while (sizes.size() > maxConnections || bytes > room) {
            Waiting longest = takeLongestWaiting(member);
            if (longest == null || (large && longest.nanos() < LARGE_DISPLACES_AFTER_NANOS)) {
                remove(member);
                return false;
            }
            remove(longest.member());
            displaced.increment();
            longest.member().closeIfWaited(longest.nanos());
        }
        return true;
    }

    /** To rank them looks at every connection, so one ranking serves for a while. */
    private @Nullable Waiting takeLongestWaiting(Member except) {
        long ageNanos = System.nanoTime() - rankedNanos;
        Waiting next = ageNanos < RANKING_LIFE_NANOS ? takeRanked(except) : null;
        if (next != null || (foundFew && ageNanos < RANKING_PAUSE_NANOS)) {
            return next;
        }
        longestFirst.clear();
        sizes.keySet().stream()
                .map(member -> new Waiting(member, member.waitedNanos()))
                .filter(waiting -> waiting.nanos() >= 0)
                .sorted(Comparator.comparingLong(Waiting::nanos).reversed())
                .limit(2 + sizes.size() / 8)
                .forEachOrdered(longestFirst::add);
        rankedNanos = System.nanoTime();
        foundFew = longestFirst.size() < sizes.size() / 1000;
        return takeRanked(except);
    }

    private @Nullable Waiting takeRanked(Member except) {
        Waiting next = longestFirst.poll();
        while (next != null
                && (next.member().equals(except)
                        || !sizes.containsKey(next.member())
                        || next.member().waitedNanos() < next.nanos())) {
            next = longestFirst.poll();
        }
        return next;
    }
}
