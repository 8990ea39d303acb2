spring.cloud.gateway.server.webflux.routes:
  - id: api
	uri: http://service
