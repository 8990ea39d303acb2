# Two gateways that share their limits through Redis, behind http://localhost:8080. See docs/deployment.md.
name: sluice

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-gateway: &gateway
  <<: *confined
  build: .
  environment:
    # Taken from the shell. Without it, the admin ports serve only health and metrics.
    SLUICE_ADMIN_TOKEN:
  # The folder, because a mounted file goes stale when an editor replaces it.
  volumes: ["./deploy/gateway:/etc/sluice:ro"]
  # Netty loads its native transport from here.
  tmpfs: ["/tmp:exec"]
  mem_limit: 768m
  # The drain delay, 30 s for the requests in flight, and 10 s for queue deliveries.
  stop_grace_period: 45s
  depends_on:
    redis: {condition: service_healthy}
    catalog: {condition: service_healthy}
    stock: {condition: service_healthy}

x-nginx: &nginx
  <<: *confined
  image: nginxinc/nginx-unprivileged:1.28-alpine
  tmpfs: [/tmp]
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    interval: 5s

x-upstream: &upstream
  <<: *nginx
  volumes: ["./deploy/upstream.conf:/etc/nginx/conf.d/default.conf:ro"]

services:
  balancer:
    <<: *nginx
    volumes: ["./deploy/balancer.conf:/etc/nginx/conf.d/default.conf:ro"]
    ports: ["127.0.0.1:8080:8080"]
    networks:
      # The one address in sluice.trusted-proxies.
      default: {ipv4_address: 172.29.80.2}
    # nginx looks the gateways up only when it starts.
    depends_on:
      gateway-1: {condition: service_healthy, restart: true}
      gateway-2: {condition: service_healthy, restart: true}

  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8081:8081"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:8082:8081"]

  # It has no password and no published port.
  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory, 512mb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  catalog: *upstream

  stock: *upstream

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 5s

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    # Anyone who reaches the port may look. There is no account, and so no default password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/sluice.json
    volumes:
      - ./deploy/grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./monitoring/grafana-dashboard.json:/etc/grafana/sluice.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 60s
    depends_on:
      prometheus: {condition: service_healthy}

networks:
  default:
    ipam:
      # Addresses are handed out from the upper half, so that no other container takes the balancer's.
      config: [{subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25, gateway: 172.29.80.1}]

volumes:
  redis:
  prometheus:
  grafana:
