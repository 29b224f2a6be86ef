{{- /* A Job that runs one command of the plugin. It takes the root, the hook, the command, and the verbs that it needs. */}}
{{- define "whyslow.hook" }}
{{- $root := index . 0 }}
{{- $name := print "whyslow-" (index . 2) }}
{{- $hook := dict "helm.sh/hook" (index . 1) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "whyslow.metadata" (list $root $name dict) }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}, annotations: {{ toJson $hook }}}
rules:
- {apiGroups: [whyslow.dev], resources: {{ index . 3 }}, verbs: {{ index . 4 }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}, annotations: {{ toJson $hook }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
{{ include "whyslow.metadata" (list $root $name dict) }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1" "helm.sh/hook-output-log-policy" "hook-succeeded,hook-failed") $hook | toJson }}
spec:
  # A second try would not find the Mitigation that the first one failed on, and would pass.
  backoffLimit: 0
  activeDeadlineSeconds: 280
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "whyslow.podSettings" $root | nindent 6 }}
      containers:
      - name: {{ index . 2 }}
        image: {{ $root.Values.image | quote }}
        command: [/whyslow, {{ index . 2 }}, --all-namespaces]
        {{- include "whyslow.containerSecurity" $root | nindent 8 }}
{{- end }}

{{- /* Only the operator can lift a limit, so this runs while it is still there. If it fails, nothing is uninstalled. */}}
{{- if .Values.mitigations.enabled }}
{{- include "whyslow.hook" (list . "pre-delete" "lift" "[mitigations]" "[list, watch, delete]") }}
{{- else if and .Release.IsUpgrade (lookup "v1" "Secret" .Release.Namespace "whyslow-mitigations") }}
{{- /* This upgrade switches mitigations off. */}}
{{- include "whyslow.hook" (list . "pre-upgrade" "lift" "[mitigations]" "[list, watch, delete]") }}
{{- end }}

{{- /* With the operator gone, its finalizers would block the deletion of a namespace. */}}
{{- if or .Values.mitigations.enabled .Values.experiments.enabled }}
{{- include "whyslow.hook" (list . "post-delete" "detach" "[mitigations, latencyexperiments]" "[list, patch]") }}
{{- end }}
