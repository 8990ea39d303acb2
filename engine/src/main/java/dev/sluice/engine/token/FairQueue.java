package dev.sluice.engine.token;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A bounded queue in which clients take turns, so that one who floods it delays and loses only its own items. */
final class FairQueue<T> {
    private final int capacity;

    /** In the order of their turns. No client's queue is empty. */
    private final Map<String, Deque<T>> clients = new LinkedHashMap<>();

    private int size;

    FairQueue(int capacity) {
        this.capacity = capacity;
    }

    /** Returns the item that had to make room, if any: the newest of the client who has the most. */
    synchronized @Nullable T add(String client, T item) {
        clients.computeIfAbsent(client, first -> new ArrayDeque<>(2)).add(item);
        if (size < capacity) {
            size++;
            return null;
        }
        Map.Entry<String, Deque<T>> longest = Collections.max(
                clients.entrySet(),
                Comparator.comparingInt(entry -> entry.getValue().size()));
        T dropped = longest.getValue().removeLast();
        if (longest.getValue().isEmpty()) {
            clients.remove(longest.getKey());
        }
        return dropped;
    }

    synchronized @Nullable T poll() {
        if (size == 0) {
            return null;
        }
        String client = clients.keySet().iterator().next();
        Deque<T> items = requireNonNull(clients.remove(client));
        T item = items.removeFirst();
        if (!items.isEmpty()) {
            clients.put(client, items);
        }
        size--;
        return item;
    }
}
