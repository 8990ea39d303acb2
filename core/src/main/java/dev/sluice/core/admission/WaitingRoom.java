package dev.sluice.core.admission;

import java.util.concurrent.Semaphore;

/** Bounds how many requests wait for one limit on this node. */
public final class WaitingRoom {
    public static final int DEFAULT_SIZE = 1000;

    private final int size;
    private final Semaphore places;

    public WaitingRoom(int size) {
        this.size = size;
        this.places = new Semaphore(size);
    }

    public int size() {
        return size;
    }

    boolean tryEnter() {
        return places.tryAcquire();
    }

    void leave() {
        places.release();
    }
}
