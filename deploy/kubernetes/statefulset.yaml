apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streameval
  labels: &labels
    app.kubernetes.io/name: streameval
spec:
  # One daemon must see all of a model's events. A second replica would see only a part.
  replicas: 1
  serviceName: streameval
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: streameval
          image: streameval
          args:
            - serve
            - --config=/etc/streameval/config.yaml
            - --listen=0.0.0.0:19797
            - --data-dir=/var/lib/streameval/data
          env:
            - name: STREAMEVAL_TOKEN
              valueFrom:
                secretKeyRef: {name: streameval, key: token}
            - name: STREAMEVAL_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: streameval, key: read-token}
          ports:
            - {name: http, containerPort: 19797}
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/streameval}
            - {name: config, mountPath: /etc/streameval, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: streameval}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
