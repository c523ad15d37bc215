database: postgres
ownerEmail: ops@example.com
settings: { HOOKPOST_MAX_IN_FLIGHT: 1000000, HOOKPOST_SVIX_API: true }
secretKeys: { HOOKPOST_SMTP_URL: smtp-url }
config:
  policy: { jitter: 0.2 }
  event_types: [{ name: order.paid, description: 'A "quoted" word' }]
ingress: { enabled: true, className: nginx, host: hooks.example.com, tlsSecret: hooks }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
alertRules: { enabled: true }
