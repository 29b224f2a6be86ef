apiVersion: v1
kind: ServiceAccount
metadata:
  name: whyslow-manager
  namespace: whyslow-system
