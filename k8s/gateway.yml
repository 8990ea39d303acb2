# The ConfigMap. Changes to the routes reach the running pods; the other settings need a restart.
spring.data.redis:
  host: redis
  password: ${REDIS_PASSWORD}
# For the probes and Prometheus.
management.server.address: 0.0.0.0
# With drain-delay, this must fit in the Deployment's terminationGracePeriodSeconds.
spring.lifecycle.timeout-per-shutdown-phase: 30s

sluice:
  # Behind an ingress controller, name its addresses. Otherwise all its callers count as one.
  # trusted-proxies: [10.0.8.0/24]
  admin.token: ${ADMIN_TOKEN}
  expected-nodes: 2
  drain-delay: 10s

spring.cloud.gateway.server.webflux.routes:
  - id: hello
    uri: no://op
    predicates:
      - Path=/hello
    filters:
      - RateLimit=10/min
      - Respond=200,Hello from Sluice

  # To be replaced by routes to your own services.
  - id: api
    uri: ${API_URL:http://api.default.svc.cluster.local}
    predicates:
      - Path=/api/**
    filters:
      - RateLimit=100/s
      - ConcurrencyLimit=200,route
      - CircuitBreaker
