# Slows password guessing from one address, and caps what a botnet can put on the service as a whole.
spring.cloud.gateway.server.webflux.routes:
  - id: login
    uri: ${UPSTREAM:http://localhost:9000}
    predicates:
      - Path=/login
      - Method=POST
    filters:
      - RateLimit=5/min
      - RateLimit=50/day
      - name: RateLimit
        args: {rate: 100/s, key: route, algorithm: leaky-bucket, max-wait: 2s}
