spring.cloud.gateway.server.webflux.routes:
  - id: one
    uri: http://service
    filters:
      - {name: RateLimit, args: {rate: 5/s, name: api, shared: true}}
      - {name: CircuitBreaker, args: {name: backend}}
  - id: two
    uri: http://service
    filters:
      - {name: RateLimit, args: {rate: 6/s, name: api, shared: true}}
      - {name: CircuitBreaker, args: {name: backend, sliding-window-size: 5}}
  - id: one
    uri: no://op
