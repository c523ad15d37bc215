{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- merge (dict) .Values.serviceMonitor.labels (include "hookpost.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # The rules look for the job "hookpost".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "hookpost.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
      authorization:
        credentials: { name: {{ .Values.existingSecret | quote }}, key: metrics-key }
{{- end }}
{{- if .Values.alertRules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- merge (dict) .Values.alertRules.labels (include "hookpost.labels" . | fromYaml) | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
