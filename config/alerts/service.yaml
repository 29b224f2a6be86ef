apiVersion: v1
kind: Service
metadata:
  name: whyslow-alerts
  namespace: whyslow-system
spec:
  selector: {app.kubernetes.io/name: whyslow, app.kubernetes.io/component: manager}
  ports:
  - {name: alerts, port: 8082, targetPort: alerts}
