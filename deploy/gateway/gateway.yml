# Both gateways of docker-compose.yml read this file. Saved changes to the routes apply without a restart.
spring.data.redis.url: redis://redis
# For Prometheus and the published ports.
management.server.address: 0.0.0.0

sluice:
  trusted-proxies: [172.29.80.2]    # the balancer
  expected-nodes: 2
  drain-delay: 1s                   # the balancer tries the other gateway as soon as a port is closed

spring.cloud.gateway.server.webflux.routes:
  - id: catalog
    uri: ${CATALOG_URL:http://catalog:8080}
    predicates:
      - Path=/catalog/**
    filters:
      - RateLimit=10/min

  - id: stock
    uri: ${STOCK_URL:http://stock:8080}
    predicates:
      - Path=/stock/**
    filters:
      - RateLimit=100/s
      - ConcurrencyLimit=50,route
      - name: CircuitBreaker
        args:
          sliding-window-size: 5
          wait-duration-in-open-state: 5s
          timeout: 2s
          fallback: {status: 200, content-type: application/json, body: '{"fallback":true}'}
