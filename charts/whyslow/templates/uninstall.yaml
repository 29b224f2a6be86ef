{{- /* With the operator gone, its finalizers would block the deletion of a namespace. This runs once it is gone. */}}
{{- if or .Values.mitigations.enabled .Values.experiments.enabled }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
{{ include "whyslow.metadata" (list . "whyslow-detach" dict) }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: whyslow-detach, annotations: {{ toJson $hook }}}
rules:
- apiGroups: [whyslow.dev]
  resources: [mitigations, latencyexperiments]
  verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: whyslow-detach, annotations: {{ toJson $hook }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: whyslow-detach}
subjects:
- {kind: ServiceAccount, name: whyslow-detach, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
{{ include "whyslow.metadata" (list . "whyslow-detach" dict) }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    spec:
      serviceAccountName: whyslow-detach
      restartPolicy: Never
      {{- include "whyslow.podSettings" . | nindent 6 }}
      containers:
      - name: detach
        image: {{ .Values.image | quote }}
        command: [/whyslow, detach, --all-namespaces]
        {{- include "whyslow.containerSecurity" . | nindent 8 }}
{{- end }}
