---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-alerts
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - whyslow.dev
  resources:
  - latencyinvestigations
  verbs:
  - create
  - delete
  - list
