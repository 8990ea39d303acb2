global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sluice
    metrics_path: /actuator/prometheus
    static_configs:
      - targets: ["gateway-1:8081", "gateway-2:8081"]
