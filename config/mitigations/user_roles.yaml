# Whoever may edit a namespace may approve there. That adds no power: each write is checked against the approver's own permissions.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-mitigation-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [whyslow.dev]
  resources: [mitigations]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-approver
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [whyslow.dev]
  resources: [mitigations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
