{{- define "hookpost.name" -}}
{{ ternary .Release.Name (printf "%s-hookpost" .Release.Name) (contains "hookpost" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "hookpost.selector" -}}
app.kubernetes.io/name: hookpost
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hookpost.labels" -}}
{{ include "hookpost.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Not empty on SQLite. */}}
{{- define "hookpost.isSqlite" -}}
{{- $database := .Values.database | trim | lower }}
{{- if not (has $database (list "sqlite" "postgres" "postgresql")) }}{{ fail "database: use sqlite or postgres" }}{{ end }}
{{- if eq $database "sqlite" }}yes{{ end }}
{{- end }}

{{/* Zero is allowed, for a restore. */}}
{{- define "hookpost.replicas" -}}
{{- $isSqlite := not (empty (include "hookpost.isSqlite" .)) }}
{{- $replicas := ternary (ternary 1 2 $isSqlite) .Values.replicas (kindIs "invalid" .Values.replicas) | int }}
{{- if and $isSqlite (gt $replicas 1) }}{{ fail "replicas: one process serves SQLite. For more, set database to postgres" }}{{ end }}
{{- $replicas }}
{{- end }}
