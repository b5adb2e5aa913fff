# Scrapes a streameval daemon on the same machine:
#   prometheus --config.file=deploy/prometheus.yml
global:
  scrape_interval: 15s

scrape_configs:
  - job_name: streameval
    static_configs:
      - targets: ["127.0.0.1:19797"]
    # With a token, put the daemon's read_token in a file that only Prometheus can read:
    # authorization:
    #   credentials_file: /etc/prometheus/streameval-token
    # With TLS:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/streameval-ca.pem
