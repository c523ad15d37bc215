apiVersion: v1
kind: Service
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- include "hookpost.labels" . | nindent 4 }}
spec:
  selector: {{- include "hookpost.selector" . | nindent 4 }}
  ports: [{ name: http, port: 80, targetPort: http }]
{{- if gt (include "hookpost.replicas" . | int) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- include "hookpost.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "hookpost.selector" . | nindent 6 }}
{{- end }}
{{- if .Values.ingress.enabled }}
{{- $host := required "ingress.host: name the host" .Values.ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- include "hookpost.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls: [{ hosts: [{{ $host | quote }}], secretName: {{ . | quote }} }]
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "hookpost.name" . }}, port: { name: http } } }
{{- end }}
