http:
  routers:
    open: {rule: "PathPrefix(`/open/`)", service: service, middlewares: [open, breaker]}
    open-tls: {rule: "PathPrefix(`/open/`)", service: service, middlewares: [open, breaker], tls: {}}
    socket: {rule: "PathPrefix(`/socket`)", service: echo, middlewares: [open, breaker]}
    tight: {rule: "PathPrefix(`/tight/`)", service: service, middlewares: [tight, breaker]}
  middlewares:
    open:
      rateLimit: {average: 100000, burst: 100000, sourceCriterion: {requestHeaderName: X-Key}, redis: {endpoints: ["127.0.0.1:${redis}"], poolSize: 64, readTimeout: 30s, writeTimeout: 30s}}
    tight:
      rateLimit: {average: 1, burst: 1, sourceCriterion: {requestHeaderName: X-Key}, redis: {endpoints: ["127.0.0.1:${redis}"], poolSize: 64, readTimeout: 30s, writeTimeout: 30s}}
    breaker:
      circuitBreaker: {expression: "ResponseCodeRatio(500, 600, 0, 600) > 0.5"}
  services:
    service:
      loadBalancer: {servers: [{url: "http://127.0.0.1:${upstream}"}], serversTransport: pooled}
    echo:
      loadBalancer: {servers: [{url: "${echo}"}]}
  serversTransports:
    pooled: {maxIdleConnsPerHost: 10000}
