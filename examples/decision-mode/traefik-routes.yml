# Traefik listens on 8000, asks Sluice on 8080, and forwards to a service on 9000:
#   sluice gateway.yml
#   traefik --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=traefik-routes.yml
http:
  routers:
    service:
      rule: PathPrefix(`/`)
      middlewares: [sluice]
      service: service

  middlewares:
    sluice:
      forwardAuth:
        address: http://127.0.0.1:8080
        # Sluice believes the X-Forwarded headers from here, so none may be the client's own.
        trustForwardHeader: false

  services:
    service:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:9000
