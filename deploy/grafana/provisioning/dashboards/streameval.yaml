apiVersion: 1
providers:
  - name: streameval
    type: file
    folder: streameval
    options:
      path: /etc/grafana/dashboards
