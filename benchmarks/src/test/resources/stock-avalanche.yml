server.port: ${port}
logging.level.root: warn
spring.cloud.gateway.server.webflux.routes:
  - id: healthy
    uri: http://127.0.0.1:${healthy}
    predicates: [Path=/healthy/**]
    filters: [{name: CircuitBreaker, args: {name: healthy, fallbackUri: "forward:/fallback"}}]
  - id: sick
    uri: http://127.0.0.1:${sick}
    predicates: [Path=/sick/**]
    filters: [{name: CircuitBreaker, args: {name: sick, fallbackUri: "forward:/fallback"}}]
  - id: fallback
    uri: no://op
    predicates: [Path=/fallback]
    filters: [SetStatus=203]
