# Add your models, sources, alerts and receivers; see docs/config.md.
# Set external_url to where people reach the daemon, or links in notifications name the pod.
read_token: ${STREAMEVAL_READ_TOKEN}
log:
  format: json
