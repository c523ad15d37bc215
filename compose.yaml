# Needs a file .env with POSTGRES_PASSWORD and HOOKPOST_MASTER_KEY. docs/operations.md shows how to make it.
services:
  hookpost:
    build: .
    restart: unless-stopped
    stop_grace_period: 100s
    ports: ["127.0.0.1:3000:3000"]
    env_file: .env
    environment:
      HOOKPOST_DATABASE_URL: postgres://hookpost:${POSTGRES_PASSWORD:?}@postgres/hookpost
      HOOKPOST_MASTER_KEY: ${HOOKPOST_MASTER_KEY:?}
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: hookpost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "hookpost"]
      interval: 2s
      retries: 30

volumes:
  postgres:
