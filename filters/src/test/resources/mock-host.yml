logging.level.root: warn
sluice.trusted-proxies: [127.0.0.1]
spring.cloud.gateway.server.webflux.routes:
  - {id: limited, uri: 'no://op', predicates: [Path=/limited], filters: [RateLimit=1/h, 'Respond=200,hello']}
  - {id: plain, uri: '${upstream}', predicates: [Path=/plain/**]}
  - {id: slot, uri: '${upstream}', predicates: [Path=/slot], filters: [ConcurrencyLimit=1]}
  - {id: throttled, uri: '${upstream}', predicates: [Path=/throttled], filters: [BandwidthLimit=100KB/s]}
  - id: stale
    uri: ${upstream}
    predicates: [Path=/stale]
    filters: [{name: CircuitBreaker, args: {fallback: {stale: 1min}}}]
  - id: retried
    uri: ${upstream}
    predicates: [Path=/retried]
    filters: [{name: Retry, args: {retries: 1, methods: [POST]}}]
