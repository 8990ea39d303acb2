# Sluice only decides, and the proxy in front forwards. nginx.conf and traefik-routes.yml each say how to start both.
# Whoever reaches this port as a trusted proxy can spend anyone's quota, so it is not public.
server.address: 127.0.0.1

sluice:
  decide.enabled: true
  trusted-proxies: [127.0.0.1]

# A request that no route matches is admitted.
spring.cloud.gateway.server.webflux.routes:
  - id: login
    uri: no://op
    predicates:
      - Path=/login
      - Method=POST
    filters:
      - RateLimit=5/min

  - id: api
    uri: no://op
    predicates:
      - Path=/api/**
    filters:
      - RateLimit=10/min,header:X-Api-Key
      - RateLimit=100/min
