# Whoever may view a namespace may read its investigations, and whoever may edit it may open one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [whyslow.dev]
  resources: [latencyinvestigations]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-investigator
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [whyslow.dev]
  resources: [latencyinvestigations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
