apiVersion: 1
providers:
  - {name: unsnarl, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
