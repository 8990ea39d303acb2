package dev.sluice.redis;

import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What a server's INFO says about how it keeps its data. Managed services block CONFIG, but not INFO. */
record PrimaryInfo(Map<String, String> fields) {
    /** A replica acknowledges every second, so one that has been silent for longer has stopped. */
    private static final Pattern WORKING_REPLICA = Pattern.compile(".*state=online.*,lag=[0-3](,.*)?");

    static PrimaryInfo parse(String info) {
        return new PrimaryInfo(info.lines()
                .map(line -> line.split(":", 2))
                .filter(field -> field.length == 2)
                .collect(Collectors.toMap(field -> field[0], field -> field[1].strip(), (first, second) -> first)));
    }

    boolean isReplica() {
        return text("role").equals("slave");
    }

    /** Changes when a replica becomes the primary. */
    String history() {
        return text("master_replid");
    }

    /** Some services give only the number of their replicas. */
    int workingReplicas() {
        return (int) IntStream.range(0, (int) number("connected_slaves"))
                .mapToObj(i -> text("slave" + i))
                .filter(replica -> !replica.contains("lag=")
                        || WORKING_REPLICA.matcher(replica).matches())
                .count();
    }

    boolean appendsToFile() {
        return number("aof_enabled") == 1 && !text("aof_last_write_status").equals("err");
    }

    /** Once the file has been turned on, nothing in it can be loaded until its first rewrite has ended. */
    boolean isStartingFile() {
        return number("aof_base_size") == 0 && number("aof_rewrite_in_progress") + number("aof_rewrite_scheduled") > 0;
    }

    long appendedBytes() {
        return number("aof_current_size");
    }

    /** Writes that have been answered and are not yet in the file. Redis holds them back while the disk is busy. */
    long unappendedBytes() {
        return number("aof_buffer_length");
    }

    String evictionPolicy() {
        return text("maxmemory_policy");
    }

    /** 0 if there is no bound. */
    long maxMemory() {
        return number("maxmemory");
    }

    private String text(String field) {
        return fields.getOrDefault(field, "");
    }

    private long number(String field) {
        return text(field).matches("\\d{1,18}") ? Long.parseLong(text(field)) : 0;
    }
}
