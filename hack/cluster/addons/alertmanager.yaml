# Alertmanager, sending every alert to whyslow again and again. Replace RECEIVER with the receiver's URL.
# It reads its token from the Secret whyslow-alerts of the namespace that it is applied to.
apiVersion: v1
kind: ConfigMap
metadata: {name: alertmanager}
data:
  alertmanager.yml: |
    route: {receiver: whyslow, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1s}
    receivers:
      - name: whyslow
        webhook_configs:
          - url: RECEIVER/alerts
            # Relative to this file, since paths inside a file are not rewritten.
            http_config: {authorization: {credentials_file: ../token/token}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: alertmanager}
spec:
  selector: {matchLabels: {app: alertmanager}}
  template:
    metadata: {labels: {app: alertmanager}}
    spec:
      containers:
        - name: alertmanager
          image: prom/alertmanager:v0
          args: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, "--web.listen-address=:9093", --cluster.listen-address=]
          ports: [{name: web, containerPort: 9093}]
          readinessProbe: {httpGet: {path: /-/ready, port: web}}
          volumeMounts:
            - {name: config, mountPath: /etc/alertmanager}
            - {name: token, mountPath: /etc/token}
            - {name: data, mountPath: /alertmanager}
      volumes:
        - {name: config, configMap: {name: alertmanager}}
        - {name: token, secret: {secretName: whyslow-alerts}}
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: alertmanager}
spec:
  selector: {app: alertmanager}
  ports: [{port: 9093, targetPort: web}]
