package dev.sluice.app.server;

import java.util.List;

/** Adds its name to a list when it is closed. */
final class FakeConnection implements ConnectionLimit.Member {
    private final String name;
    private final List<String> closed;
    long waitedNanos;
    int heldBytes;

    FakeConnection(String name, long waitedNanos, int heldBytes, List<String> closed) {
        this.name = name;
        this.waitedNanos = waitedNanos;
        this.heldBytes = heldBytes;
        this.closed = closed;
    }

    @Override
    public int heldBytes() {
        return heldBytes;
    }

    @Override
    public long waitedNanos() {
        return waitedNanos;
    }

    @Override
    public void closeIfWaited(long nanos) {
        close();
    }

    @Override
    public void close() {
        closed.add(name);
    }
}
