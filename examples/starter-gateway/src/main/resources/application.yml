spring.cloud.gateway.server.webflux.routes:
  - id: hello
    uri: no://op
    predicates:
      - Path=/hello
    filters:
      - RateLimit=3/min,bean:tenant
      - Respond=200,Hello from your own gateway
