# Each address gets three downloads at once, which share 1 MB/s. All callers together get 100 MB/s.
spring.cloud.gateway.server.webflux.routes:
  - id: downloads
    uri: ${UPSTREAM:http://localhost:9000}
    predicates:
      - Path=/files/**
    filters:
      - name: ConcurrencyLimit
        args: {max: 3, max-wait: 10s}
      - BandwidthLimit=1MB/s
      - BandwidthLimit=100MB/s,route
