# Reindex.java counts against this limit too: it gives the same name, key, algorithm and period.
spring.data.redis.url: redis://localhost

spring.cloud.gateway.server.webflux.routes:
  - id: search
    uri: no://op
    predicates:
      - Path=/search
    filters:
      - name: RateLimit
        args: {name: searches, shared: true, key: 'header:X-Api-Key', rate: 5/h}
      - Respond=200,No results
