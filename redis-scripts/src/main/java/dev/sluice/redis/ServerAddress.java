package dev.sluice.redis;

/** Where one Redis process listens. */
record ServerAddress(String host, int port) {
    @Override
    public String toString() {
        return host + ":" + port;
    }
}
