# Create the Secret first, and point `images` at where you pushed deploy/Dockerfile's image:
#   kubectl create secret generic streameval \
#     --from-literal=token=$(openssl rand -hex 16) --from-literal=read-token=$(openssl rand -hex 16)
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - service.yaml
  - servicemonitor.yaml # needs the Prometheus Operator
images:
  - name: streameval
    newName: registry.example/streameval
    newTag: latest
configMapGenerator:
  # The name gets a hash of the content, so applying a changed config restarts the pod.
  - name: streameval
    files: [config.yaml]
