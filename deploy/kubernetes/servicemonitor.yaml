apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: streameval
  labels:
    app.kubernetes.io/name: streameval
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: streameval
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: streameval, key: read-token}
      relabelings:
        # The pod's address changes with each restart, and would break every series.
        - sourceLabels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
          separator: /
          targetLabel: instance
