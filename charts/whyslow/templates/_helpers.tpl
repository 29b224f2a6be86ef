{{- /* These two give "true" or nothing. */}}
{{- define "whyslow.webhooks" -}}
{{- if or .Values.snapshots.enabled .Values.mitigations.enabled .Values.experiments.enabled }}true{{ end }}
{{- end }}

{{- define "whyslow.userRoles" -}}
{{- if kindIs "bool" .Values.userRoles }}{{ if .Values.userRoles }}true{{ end }}{{ else if not .Values.namespaces }}true{{ end }}
{{- end }}

{{- define "whyslow.selector" -}}
{app.kubernetes.io/name: whyslow, app.kubernetes.io/component: manager}
{{- end }}

{{- /* Takes the root, a name and more labels. */}}
{{- define "whyslow.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (index . 0).Release.Namespace | quote }}
  labels: {{ merge (dict "app.kubernetes.io/name" "whyslow") (index . 2) | toJson }}
{{- end }}

{{- /* What the operator's pod and the uninstall hook's share. */}}
{{- define "whyslow.podSettings" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- range $name := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $name }}
{{ $name }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "whyslow.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
