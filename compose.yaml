# Settings come from a file called .env beside this one. See docs/production.md.
name: handraise

x-handraise: &handraise
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    HANDRAISE_DATABASE_URL: postgresql://handraise:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres:5432/handraise
    HANDRAISE_BROKER_URL: redis://redis:6379/0
    HANDRAISE_SECRET_KEY: ${HANDRAISE_SECRET_KEY:?make one with openssl rand -hex 32}
    HANDRAISE_BASE_URL: ${HANDRAISE_BASE_URL:?the address that people open}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *handraise
    command: [migrate]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *handraise
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    # For a proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *handraise
    command: [worker]
    stop_grace_period: 1m
    healthcheck: {disable: true}

  scheduler:
    <<: *handraise
    command: [scheduler]
    healthcheck: {disable: true}

  postgres:
    image: postgres:17-alpine
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: handraise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, handraise]
      interval: 5s
      retries: 30

  redis:
    image: redis:7-alpine
    # It only carries job ids, so it saves nothing.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
