global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [prometheus-alerts.yml]

scrape_configs:
  - job_name: tritone
    static_configs:
      - targets: ["tritone:8002"]
  - job_name: tritone-gateway
    # With an API key, mount a file that holds it, and name it here:
    # authorization: {credentials_file: /etc/prometheus/api-key}
    static_configs:
      - targets: ["tritone:8080"]
