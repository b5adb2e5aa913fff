apiVersion: v1
kind: Service
metadata:
  name: streameval
  labels:
    app.kubernetes.io/name: streameval
spec:
  selector:
    app.kubernetes.io/name: streameval
  ports:
    - {name: http, port: 19797, targetPort: http}
