# Needs the files of ./secrets, and OWNER_EMAIL. docs/operations.md shows how to make them.
services:
  hookpost:
    build: .
    restart: unless-stopped
    stop_grace_period: 100s
    read_only: true
    ports: ["127.0.0.1:3000:3000"]
    secrets: [database-url, master-key, admin-key, owner-password]
    configs: [policy]
    environment:
      HOOKPOST_DATABASE_URL_FILE: /run/secrets/database-url
      HOOKPOST_MASTER_KEY_FILE: /run/secrets/master-key
      HOOKPOST_ADMIN_KEY_FILE: /run/secrets/admin-key
      HOOKPOST_OWNER_EMAIL: ${OWNER_EMAIL:?}
      HOOKPOST_OWNER_PASSWORD_FILE: /run/secrets/owner-password
      HOOKPOST_POLICY_FILE: /policy
      HOOKPOST_PUBLIC_URL: ${PUBLIC_URL:-}
      # A proxy on the host reaches the published port from the network's gateway.
      HOOKPOST_TRUSTED_PROXIES: 172.30.80.1
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    secrets: [postgres-password]
    environment:
      POSTGRES_USER: hookpost
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "hookpost"]
      interval: 2s
      retries: 30

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.80.0/24, gateway: 172.30.80.1 }]

configs:
  policy: { file: ./examples/hands-off.json }

secrets:
  postgres-password: { file: ./secrets/postgres-password }
  database-url: { file: ./secrets/database-url }
  master-key: { file: ./secrets/master-key }
  admin-key: { file: ./secrets/admin-key }
  owner-password: { file: ./secrets/owner-password }

volumes:
  postgres:
