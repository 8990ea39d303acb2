server.forward-headers-strategy: native
sluice:
  trusted-proxy: [10.0.0.0/8]
  user.jwt.secret: ${NO_SUCH_SECRET}
  user.header: X-User
  on-store-failure: open
  key-prefix: "{one}"
spring.cloud.gateway.routes:
  - id: retired
    uri: http://service
    filters:
      - RateLimit=5/s
