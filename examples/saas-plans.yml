# An API whose callers carry a signed token with their plan in it. Set JWT_SECRET to the issuer's secret.
sluice.user.jwt.secret: ${JWT_SECRET}

spring.cloud.gateway.server.webflux.routes:
  - id: api
    uri: ${UPSTREAM:http://localhost:9000}
    predicates:
      - Path=/api/**
    filters:
      - name: RateLimit
        args:
          name: burst
          rate: 2/s
          burst: 10
          key: user
          plan: claim:plan
          plans:
            - {match: pro, rate: 50/s, burst: 200}
            - {match: enterprise, rate: unlimited}
      - name: RateLimit
        args:
          name: monthly
          rate: 1000/month
          key: user
          plan: claim:plan
          plans:
            - {match: pro, rate: 1000000/month}
            - {match: enterprise, rate: unlimited}
          overrides:
            - {match: suspended-customer, rate: 0/month}
      - ConcurrencyLimit=20,user
      - CircuitBreaker
