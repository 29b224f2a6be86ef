apiVersion: v1
kind: Service
metadata:
  name: whyslow-webhook
  namespace: whyslow-system
spec:
  selector: {app.kubernetes.io/name: whyslow, app.kubernetes.io/component: manager}
  ports:
  - {name: webhook, port: 9443, targetPort: webhook}
