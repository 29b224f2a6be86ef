# Whoever may view a namespace may read its Mitigations. Approving is a role of its own, which adds no
# power over workloads: each write is checked against the approver's other permissions.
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
rules:
- apiGroups: [whyslow.dev]
  resources: [mitigations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
