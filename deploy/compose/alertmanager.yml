# Alerts show in Alertmanager's own page. Give the receiver a destination to be notified.
route:
  receiver: nobody
  group_by: [alertname, model]
  group_wait: 5s

receivers:
  - name: nobody
