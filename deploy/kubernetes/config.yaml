# Add your models, sources, alerts and receivers; see docs/config.md.
read_token: ${STREAMEVAL_READ_TOKEN}
log:
  format: json
