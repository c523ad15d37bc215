# Two replicas on your own PostgreSQL. Set the image and the values marked "yours", and make the secret first:
#   kubectl create secret generic hookpost --from-file=secrets/
apiVersion: apps/v1
kind: Deployment
metadata: { name: hookpost }
spec:
  replicas: 2
  selector:
    matchLabels: { app: hookpost }
  template:
    metadata:
      labels: { app: hookpost }
    spec:
      terminationGracePeriodSeconds: 100
      automountServiceAccountToken: false
      # They would add variables that start with HOOKPOST_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: hookpost
          image: hookpost:0.2.0 # yours, built from the Dockerfile
          ports: [{ name: http, containerPort: 3000 }]
          env:
            - { name: HOOKPOST_PUBLIC_URL, value: "https://hooks.example.com" } # yours
            - { name: HOOKPOST_TRUSTED_PROXIES, value: "" } # yours: where the ingress connects from
            - { name: HOOKPOST_OWNER_EMAIL, value: ops@example.com } # yours
            - { name: HOOKPOST_OWNER_PASSWORD_FILE, value: /secrets/owner-password }
            - { name: HOOKPOST_DATABASE_URL_FILE, value: /secrets/database-url }
            - { name: HOOKPOST_MASTER_KEY_FILE, value: /secrets/master-key }
            - { name: HOOKPOST_ADMIN_KEY_FILE, value: /secrets/admin-key }
            - { name: HOOKPOST_LOG_FORMAT, value: json }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
          # Long enough for a migration.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: secrets, secret: { secretName: hookpost, defaultMode: 0440 } }
---
apiVersion: v1
kind: Service
metadata: { name: hookpost }
spec:
  selector: { app: hookpost }
  ports: [{ name: http, port: 80, targetPort: http }]
