package dev.sluice.core.admission;

import java.util.concurrent.Semaphore;

/** Bounds how many requests wait for one limit on this node. */
public final class WaitingRoom {
    private final Semaphore places;

    public WaitingRoom(int size) {
        this.places = new Semaphore(size);
    }

    boolean tryEnter() {
        return places.tryAcquire();
    }

    void leave() {
        places.release();
    }
}
