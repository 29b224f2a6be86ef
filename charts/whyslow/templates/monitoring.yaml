{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
{{ include "whyslow.metadata" (list . "whyslow-metrics" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  selector: {{ include "whyslow.selector" . }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "whyslow.metadata" (list . "whyslow" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: whyslow, app.kubernetes.io/component: metrics}
  endpoints:
  - port: metrics
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "whyslow.metadata" (list . "whyslow" .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "whyslow.metadata" (list . "whyslow-dashboard" .Values.dashboard.labels) }}
data:
  whyslow.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
