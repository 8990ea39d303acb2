logging.level.root: warn
spring.cloud.gateway.server.webflux.routes:
  - id: own
    uri: no://op
    filters:
      - {name: RequestRateLimiter, args: {key-resolver: '#{@device}', rate-limiter: '#{@closed}'}}
      - Respond=200,ok
