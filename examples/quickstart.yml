# Needs neither Redis nor an upstream: /hello answers five times in ten seconds for each address, then 429.
sluice.drain-delay: 0s    # no load balancer to wait for at Ctrl-C

spring.cloud.gateway.server.webflux.routes:
  - id: hello
    uri: no://op
    predicates:
      - Path=/hello
    filters:
      - RateLimit=5/10s
      - Respond=200,Hello from Sluice
