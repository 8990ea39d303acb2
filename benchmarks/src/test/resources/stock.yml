server.port: ${port}
logging.level.root: warn
spring.data.redis.port: ${redis}
spring.cloud.circuitbreaker.bulkhead.resilience4j.enabled: false    # its 25 calls would refuse most of 64 connections
spring.cloud.gateway.server.webflux:
  route-filter-cache-enabled: true
  routes:
    - id: open
      uri: http://127.0.0.1:${upstream}
      predicates: [Path=/open/**]
      filters:
        - {name: RequestRateLimiter, args: {redis-rate-limiter.replenishRate: 100000, redis-rate-limiter.burstCapacity: 100000}}
        - CircuitBreaker=open
    - id: tight
      uri: http://127.0.0.1:${upstream}
      predicates: [Path=/tight/**]
      filters:
        - {name: RequestRateLimiter, args: {redis-rate-limiter.replenishRate: 1, redis-rate-limiter.burstCapacity: 1}}
        - CircuitBreaker=tight
