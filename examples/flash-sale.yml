# Accepts a spike of orders with 202, and starts them in order at the service's pace. See docs/queue.md.
# Needs QUEUE_SECRET, and a Redis with appendonly yes or a replica.
spring.data.redis.url: ${REDIS_URL:redis://localhost}
sluice.queue.secret: ${QUEUE_SECRET}
spring.cloud.gateway.server.webflux.routes:
  - id: orders
    uri: ${UPSTREAM:http://localhost:9000}
    predicates:
      - Path=/orders
      - Method=POST
    filters:
      # Charged when an order is accepted, so that one address cannot fill the queue.
      - RateLimit=10/min
      # With 32 orders in flight, it reaches 50/s while the service answers within 600 ms.
      - name: RateLimit
        args:
          name: orders
          rate: 50/s
          key: route
          algorithm: leaky-bucket
          max-wait: 0
          max-queue: 20000
          on-limit: {enqueue: true, parallel: 32}
      # While it is open, the queue waits and uses up no attempts.
      - CircuitBreaker
