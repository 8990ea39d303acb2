# A model server reports the tokens that each answer used. A caller may overdraw once, and then waits for the debt.
sluice.user.jwt.secret: ${JWT_SECRET}

spring.cloud.gateway.server.webflux.routes:
  - id: completions
    uri: ${UPSTREAM:http://localhost:9000}
    predicates:
      - Path=/v1/completions
    metadata:
      response-timeout: 5min
    filters:
      - name: RateLimit
        args:
          name: tokens
          rate: 100000/h
          burst: 20000
          key: user
          on-missing-key: deny
          cost: response-header:X-Tokens-Used
      # Bounds the overdraft: only these requests can be under way when the budget runs out.
      - ConcurrencyLimit=2,user
      - name: ConcurrencyLimit
        args: {max: 16, key: route, max-wait: 30s}
