spring.cloud.gateway.server.webflux:
  default-filters:
    - AddResponseHeader=Cache-Control,no-cache,no-store
  routes:
    - id: limited
      uri: http://service
      predicates:
        - Pth=/api/**
      filters:
        - name: RequestRateLimiter
          args:
            redis-rate-limiter.replenishRate: 10
            redis-rate-limiter.burstCapasity: 20
            key-resolver: "#{@userKeyResolver}"
        - {name: Retry, args: {retires: 2, backoff: {frist-backoff: 1s}}}
        - RewritePath=/api/(?<rest>.*),/${rest}/${version}
        - StripPrefix=two
        - RateLimit: 5/s
    - id: misplaced
      uri: service:8080
      filter:
        - RateLimit=5/s
