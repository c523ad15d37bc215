{{- if and (include "hookpost.isSqlite" .) (not .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- include "hookpost.labels" . | nindent 4 }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources: { requests: { storage: {{ .Values.persistence.size | quote }} } }
{{- end }}
{{- with .Values.config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hookpost.name" $ }}
  labels: {{- include "hookpost.labels" $ | nindent 4 }}
data:
  hookpost.json: {{ toJson . | toJson }}
{{- end }}
