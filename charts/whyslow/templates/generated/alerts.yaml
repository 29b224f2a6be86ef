{{- /* Code generated from config/alerts by make generate. DO NOT EDIT. */}}
{{- if .Values.alerts.enabled }}
{{- if not .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: whyslow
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-alerts
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: whyslow-alerts
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- else }}
{{- range $namespace := .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-alerts-workloads
  namespace: {{ quote $namespace }}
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-alerts-workloads
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-alerts-workloads
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-alerts
  namespace: {{ $.Release.Namespace }}
spec:
  ports:
  - name: alerts
    port: 8082
    targetPort: alerts
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: whyslow
{{- end }}
