# docker compose --profile gpu up                        or --profile cpu, but not both
# docker compose --profile gpu --profile monitoring up   adds Prometheus, and Grafana on port 3000
# COQUI_TOS_AGREED=1 accepts the licence of XTTS-v2 and serves it. Without it, the model is nano.
# TRITONE_FAMILIES=xtts,bart also serves summaries, and xtts,mimo MiMo-Audio.
# TRITONE_FAMILIES=qwen3 serves Qwen3-TTS, which allows commercial use.
name: tritone

x-server: &server
  build: .
  image: tritone
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 2m # streams in flight are finished first
  shm_size: 4gb # tensors pass between the stages in shared memory
  environment:
    - COQUI_TOS_AGREED
    - TRITONE_API_KEY
    - TRITONE_API_KEYS
    - TRITONE_API_LOG
    - TRITONE_BART_MODEL
    - TRITONE_BART_VLLM
    - TRITONE_FAMILIES
    - TRITONE_MIMO_MODEL
    - TRITONE_MIMO_TOKENIZER
    - TRITONE_MIMO_VLLM
    - TRITONE_MODEL
    - TRITONE_QWEN3_MODEL
    - TRITONE_QWEN3_VLLM
    - TRITONE_VLLM
  ports: # open to this machine alone: the API key guards 8080, and nothing guards Triton's own three
    - 127.0.0.1:8000:8000
    - 127.0.0.1:8001:8001
    - 127.0.0.1:8002:8002
    - 127.0.0.1:8080:8080
  volumes:
    - home:/var/lib/tritone
    - models:/var/lib/tritone/models
    - voices:/var/lib/tritone/voices
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]
    interval: 10s
    timeout: 5s
    start_period: 15m # the first start downloads the model and compiles kernels

services:
  tritone:
    <<: *server
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  tritone-cpu:
    <<: *server
    profiles: [cpu]
    networks:
      default:
        aliases: [tritone] # the name that Prometheus scrapes

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus-alerts.yml:/etc/prometheus/prometheus-alerts.yml:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    depends_on:
      prometheus:
        condition: service_healthy
    environment: # anyone who reaches the port may look, and there is no account to log in to
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/tritone.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s

volumes:
  home: # compiled kernels
  models:
  voices:
  prometheus:
