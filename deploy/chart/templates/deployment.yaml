{{- $isSqlite := include "hookpost.isSqlite" . }}
{{- $secretKeys := deepCopy .Values.secretKeys }}
{{- if not $isSqlite }}{{ $secretKeys = merge $secretKeys (dict "HOOKPOST_DATABASE_URL" "database-url") }}{{ end }}
{{- if .Values.ownerEmail }}{{ $secretKeys = merge $secretKeys (dict "HOOKPOST_OWNER_PASSWORD" "owner-password") }}{{ end }}
{{- $ingressUrl := ternary (printf "https://%s" .Values.ingress.host) "" .Values.ingress.enabled }}
{{- $usual := dict "HOOKPOST_PUBLIC_URL" (.Values.publicUrl | default $ingressUrl) "HOOKPOST_TRUSTED_PROXIES" .Values.trustedProxies "HOOKPOST_OWNER_EMAIL" .Values.ownerEmail "HOOKPOST_LOG_FORMAT" "json" }}
{{- if .Values.config }}{{ $_ := set $usual "HOOKPOST_POLICY_FILE" "/config/hookpost.json" }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "hookpost.name" . }}
  labels: {{- include "hookpost.labels" . | nindent 4 }}
spec:
  replicas: {{ include "hookpost.replicas" . }}
  {{- if $isSqlite }}
  strategy: { type: Recreate }
  {{- else }}
  strategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  {{- end }}
  selector:
    matchLabels: {{- include "hookpost.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hookpost.labels" . | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (toJson .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds | int }}
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      # They would add variables that start with HOOKPOST_.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "hookpost.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: hookpost
          image: "{{ required "image.repository: name the image that you have pushed" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports: [{ name: http, containerPort: 3000 }]
          env:
            {{- range $name, $value := mergeOverwrite $usual .Values.settings }}
            - { name: {{ $name | quote }}, value: {{ ternary (toJson $value) (toString $value) (kindIs "float64" $value) | quote }} }
            {{- end }}
            {{- range $name, $key := $secretKeys }}
            - { name: "{{ $name }}_FILE", value: "/secrets/{{ $key }}" }
            {{- end }}
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: data, mountPath: /data }
            {{- if .Values.config }}
            - { name: config, mountPath: /config, readOnly: true }
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
          # Long enough for a migration.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 900
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: secrets, secret: { secretName: {{ required "existingSecret: name the secret" .Values.existingSecret | quote }}, defaultMode: 0440 } }
        {{- if $isSqlite }}
        - { name: data, persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default (include "hookpost.name" .) | quote }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
        {{- if .Values.config }}
        - { name: config, configMap: { name: {{ include "hookpost.name" . }} } }
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
