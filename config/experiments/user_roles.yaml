apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-experiment-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [whyslow.dev]
  resources: [latencyexperiments]
  verbs: [get, list, watch]
---
# Bind this to whoever may run experiments. It adds no power: they must also be allowed to create the Jobs themselves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whyslow-experimenter
rules:
- apiGroups: [whyslow.dev]
  resources: [latencyexperiments]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
