# Ration, with its counts in Redis. It needs two tokens in a file .env beside this one:
#   (umask 077; printf 'RATION_%s=%s\n' TOKEN $(openssl rand -hex 32) ADMIN_TOKEN $(openssl rand -hex 32) >.env)
#   docker compose up --wait
name: ration

services:
  ration:
    build: ..
    image: ration
    pull_policy: build
    command: [serve, /etc/ration/policy.yaml, --redis, "redis://redis:6379", --state, state.db,
              --admin, "0.0.0.0:7430"]
    environment:
      RATION_TOKEN: ${RATION_TOKEN:?put a long random secret in .env}
      RATION_ADMIN_TOKEN: ${RATION_ADMIN_TOKEN:?put another long random secret in .env}
    ports:
      - 127.0.0.1:7429:7429
      - 127.0.0.1:7430:7430
    volumes:
      # The folder, as a mounted file would stay the old one when an editor replaces it.
      - ./policy:/etc/ration:ro
      # What the server has counted while Redis was down.
      - state:/var/lib/ration
    networks: [default, store]
    depends_on:
      redis: {condition: service_healthy}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A stop waits up to 60 seconds for held replies, and then saves.
    stop_grace_period: 90s
    restart: unless-stopped

  # It has no password, so keep other services off its network.
  redis:
    image: docker.io/library/redis:7.2-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always,
              --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    networks: [store]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

networks:
  store: {internal: true}

volumes:
  state:
  redis:
