# Accepts a spike of orders with 202, and delivers them in order at the service's pace. See docs/queue.md.
# Needs QUEUE_SECRET, and a Redis with appendonly yes and appendfsync always.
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
      # One queue delivers one order at a time: to reach 50/s, the service must answer within 20 ms.
      - name: RateLimit
        args:
          name: orders
          rate: 50/s
          key: route
          algorithm: leaky-bucket
          max-wait: 0
          max-queue: 20000
          on-limit: {enqueue: true}
      # While it is open, the queue waits and uses up no attempts.
      - CircuitBreaker
