# The demo, with Prometheus, Alertmanager and Grafana:
#   export STREAMEVAL_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
name: streameval

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  streameval:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [demo, --listen, "0.0.0.0:19797", --alertmanager, "http://alertmanager:9093"]
    environment:
      STREAMEVAL_TOKEN: ${STREAMEVAL_TOKEN:?set it to a secret of your choice}
    ports: ["127.0.0.1:19797:19797"]
    read_only: true
    tmpfs: [/tmp]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    secrets: [streameval-token]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./rules.yml:/etc/prometheus/rules.yml:ro

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./compose/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro

  grafana:
    <<: *confined
    image: grafana/grafana:11.6.0
    environment:
      # Anyone on this machine may look; there is no account with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/models.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

secrets:
  streameval-token:
    environment: STREAMEVAL_TOKEN
