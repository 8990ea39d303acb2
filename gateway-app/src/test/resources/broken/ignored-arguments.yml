spring.cloud.gateway.server.webflux.routes:
  - id: api
    uri: http://service
    filters:
      - {name: RateLimit, args: {rate: 1/s, algorithm: fixed-window, burst: 5, slices: 9, zone: UTC}}
      - {name: RateLimit, args: {rate: 1/s, warm-up: 4s, burst: 5}}
      - {name: RateLimit, args: {rate: 5/min, cost: 6, max-queue: 9}}
      - {name: RateLimit, args: {rate: 5/h, max-wait: 2, maxWait: 2s}}
      - {name: RateLimit, args: {rate: 5/day, shadow: true, on-limit: {status: 503}}}
      - {name: RateLimit, args: {rate: 5/week, algorithm: fixed-window, zone: Europe/Berlni, shared: true}}
      - {name: RateLimit, args: {rate: 5/2s, plans: [{match: pro, rate: 9/min}, {rate: 1/2s}]}}
      - {name: RateLimit, args: {rate: 5/3s, plan: 'header:Plan', plans: [{match: 007, rate: 9}], exempt: [10.0.0.0/33]}}
      - {name: RateLimit, args: {rate: 5/4s, on-limit: {forward: /cheap, status: 200}}}
      - {name: RateLimit, args: {rate: 5/5s, on-limit: {body: {ok: true}, headers: {X-Line: "a\nb"}}}}
      - {name: ConcurrencyLimit, args: {max: 5, min: 2, lease: 10ms}}
      - {name: BandwidthLimit, args: {rate: 10Mbit/s, max-wait: 1s}}
      - {name: CircuitBreaker, args: {failure-rate-threshold: 0.5, fallback: {forward: 'http://backup/path'}}}
      - {name: ConcurrencyLimit, args: {max: 5, key: ip, name: own, adaptive: true}}
