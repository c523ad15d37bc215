# `make image` builds it. Push it to a registry of your own.
image:
  repository: ""
  # Empty: the chart's version of Hookpost.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A secret that you have made. The chart holds none of its own.
existingSecret: hookpost
# Its keys, by the setting that each is for. With PostgreSQL it also needs `database-url`.
secretKeys:
  HOOKPOST_MASTER_KEY: master-key
  HOOKPOST_ADMIN_KEY: admin-key

# With an address, the secret also needs `owner-password`. Without, the log has a link that creates the owner.
ownerEmail: ""
# Empty: https, and the ingress's host.
publicUrl: ""
# Where the ingress connects from, such as the pods' network. Without it, all sign-ins share one throttle.
trustedProxies: ""
# Any other setting that is no secret, such as HOOKPOST_RETENTION: 90d.
settings: {}
# What `hookpost apply` takes. Each start sets the fields and the event types that it names.
config: {}

# sqlite or postgres
database: sqlite
# Empty: 1 on SQLite, which allows no more, and 2 on PostgreSQL.
replicas: null

# For SQLite. It must be a block device, and no network file system. It outlives `helm uninstall`.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 20Gi

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Sources may get bodies of 25 MiB, so raise your controller's limit: nginx.ingress.kubernetes.io/proxy-body-size: 26m
  annotations: {}

# For the Prometheus Operator. The secret also needs `metrics-key`: hookpost keys create --scope metrics
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alertRules:
  enabled: false
  labels: {}

resources:
  requests: { cpu: 250m, memory: 256Mi }
  limits: { memory: 512Mi }
# 95 more than HOOKPOST_SHUTDOWN_DELAY.
terminationGracePeriodSeconds: 100
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
extraVolumes: []
extraVolumeMounts: []
