package dev.sluice.app.server;

import java.util.List;

/** Adds its name to a list when it is closed. */
final class FakeConnection implements ConnectionLimit.Member {
    private final String name;
    private final List<String> closed;
    long waitedNanos;
    int headBytes;

    FakeConnection(String name, long waitedNanos, int headBytes, List<String> closed) {
        this.name = name;
        this.waitedNanos = waitedNanos;
        this.headBytes = headBytes;
        this.closed = closed;
    }

    @Override
    public int headBytes() {
        return headBytes;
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
