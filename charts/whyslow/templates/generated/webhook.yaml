{{- /* Code generated from config/webhook by make generate. DO NOT EDIT. */}}
{{- if include "whyslow.webhooks" . }}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-webhook
  namespace: {{ $.Release.Namespace }}
spec:
  ports:
  - name: webhook
    port: 9443
    targetPort: webhook
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: whyslow
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-webhook
  namespace: {{ $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-webhook
  namespace: {{ $.Release.Namespace }}
rules:
- apiGroups:
  - ""
  resourceNames:
  - whyslow-webhook
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: whyslow
  name: whyslow-webhook
  namespace: {{ $.Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: whyslow-webhook
subjects:
- kind: ServiceAccount
  name: whyslow-manager
  namespace: {{ $.Release.Namespace }}
{{- end }}
