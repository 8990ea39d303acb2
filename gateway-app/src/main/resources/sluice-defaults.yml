# Read before the user's file, which overrides any of it.
# Leaves out what the starter does only for a host application.
dev.sluice.distribution: true
spring:
  application.name: sluice
  main.banner-mode: "off"
  jmx.enabled: false
  web.resources.add-mappings: false
  # Requests have ended by then. Frequent health checks would never leave the event loops the usual 2 s of quiet.
  reactor.netty.shutdown-quiet-period: 50ms
  cloud:
    # With Eureka's own 30 s, the stock 35 s would keep a departed instance for over a minute.
    loadbalancer.cache.ttl: 5s
    loadbalancer.health-check.interval: 5s
    compatibility-verifier.enabled: false
    refresh.enabled: false
    discovery.client.composite-indicator.enabled: false
    discovery.client.health-indicator.enabled: false
    gateway.server.webflux:
      # Sluice has its own forwarding, WebSockets, route CORS, request metrics and upstream spans.
      observability.enabled: false
      global-filter.netty-routing.enabled: false
      global-filter.websocket-routing.enabled: false
      globalcors.enabled: false
      metrics.enabled: false
      # Only the Java DSL needs these, and the jar holds nobody's Java.
      filter.circuit-breaker.enabled: false
      filter.request-rate-limiter.enabled: false
      httpclient.max-header-size: 64KB

server:
  max-http-request-header-size: 16KB
  netty.max-initial-line-length: 8KB

eureka.client:
  register-with-eureka: false
  refresh.enable: false

management:
  server:
    address: 127.0.0.1
    port: 8081
  endpoints.web.exposure.include: [health, prometheus]
  endpoint.health:
    probes.enabled: true
    show-details: always
  health:
    diskspace.enabled: false
    ssl.enabled: false
    refresh.enabled: false

logging.pattern.correlation: ""
logging.include-application-name: false
logging.level:
  root: warn
  dev.sluice: info
  org.hibernate.validator: error
  # It would repeat why a start failed, at length.
  org.springframework.boot.web: error
  # It would log each malformed request.
  reactor.netty.http.server.HttpServerOperations: error
  # It would log each upload that a client breaks off.
  reactor.netty.channel.FluxReceive: error
  # It would log each TLS handshake that a client gives up.
  io.netty.handler.ssl.ApplicationProtocolNegotiationHandler: error
