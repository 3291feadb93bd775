# Two servers behind nginx, workers, PostgreSQL and Temporal, on one Linux host. README.md says how to use it.
name: longhaul-cluster

x-longhaul: &longhaul
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file:
    - {path: longhaul.env, required: false}
  volumes: ["data:/var/lib/longhaul"]
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    # Without these three, neither Longhaul's sandboxes nor Chromium's can make their namespaces.
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined

# A server believes X-Forwarded-For only from loopback, so the servers and nginx use the host's network. Otherwise all
# clients would have nginx's address, and one client's wrong passwords would stop everyone from logging in.
x-server: &server
  <<: *longhaul
  network_mode: host
  environment:
    LONGHAUL_STORE_URL: postgres://longhaul:${STORE_PASSWORD:?}@127.0.0.1:7432/longhaul?sslmode=disable
    # Only workers connect to it.
    LONGHAUL_TEMPORAL: http://temporal:7233
  depends_on:
    postgres: {condition: service_healthy}

x-postgres: &postgres
  image: postgres:17
  command: [postgres, -c, max_connections=200]
  shm_size: 256mb
  restart: unless-stopped
  healthcheck:
    # Over TCP, because the temporary server that sets a new volume up answers on the socket.
    test: [CMD-SHELL, "pg_isready -h 127.0.0.1 -U $$POSTGRES_USER"]
    interval: 3s
    start_period: 60s

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:1.31.2
  entrypoint: [sh, -euc]
  restart: on-failure:5

services:
  nginx:
    image: nginx:1.30
    network_mode: host
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/ssl/longhaul:ro
    restart: unless-stopped
    depends_on:
      server-1: {condition: service_healthy}
      server-2: {condition: service_healthy}

  server-1:
    <<: *server
    command: [serve, --port, "7420", --public-url, "${PUBLIC_URL:?}"]
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7420/api/health"]
      interval: 10s

  server-2:
    <<: *server
    command: [serve, --port, "7422", --public-url, "${PUBLIC_URL:?}"]
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7422/api/health"]
      interval: 10s
    depends_on:
      # Docker fills a new volume from the image, which can fail if two containers are the first at once.
      server-1: {condition: service_started}
    volumes: &filled
      - {type: volume, source: data, target: /var/lib/longhaul, volume: {nocopy: true}}

  worker:
    <<: *longhaul
    command: [worker, --drain, 30s]
    stop_grace_period: 45s
    deploy:
      replicas: ${WORKERS:-2}
    environment:
      LONGHAUL_STORE_URL: postgres://longhaul:${STORE_PASSWORD:?}@postgres:5432/longhaul?sslmode=disable
      LONGHAUL_TEMPORAL: http://temporal:7233
    volumes: *filled
    depends_on:
      server-1: {condition: service_started}
      temporal-namespace: {condition: service_completed_successfully}

  postgres:
    <<: *postgres
    environment:
      POSTGRES_USER: longhaul
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?}
    ports: ["127.0.0.1:7432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]

  temporal-postgres:
    <<: *postgres
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${TEMPORAL_PASSWORD:?}
    networks: [temporal-store]
    volumes: ["temporal-postgres:/var/lib/postgresql/data"]

  # Each step is safe to repeat, and the last brings the tables up to the image's version.
  temporal-schema:
    <<: *temporal-tools
    command:
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: temporal-postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    networks: [temporal-store]
    depends_on:
      temporal-postgres: {condition: service_healthy}

  # It asks for no credential, so its port is not published.
  temporal:
    image: temporalio/server:1.31.2
    environment:
      DB: postgres12
      POSTGRES_SEEDS: temporal-postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - {source: temporal-dynamic, target: /etc/temporal/dynamic.yaml}
    networks: [default, temporal-store]
    restart: unless-stopped
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      start_period: 120s
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-tools
    command:
      - |
        for _ in $$(seq 30); do
          temporal operator namespace describe -n default && exit
          temporal operator namespace create -n default || sleep 2
        done
        exit 1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: {condition: service_healthy}

configs:
  # Temporal does not start without this file.
  temporal-dynamic:
    content: "{}"

networks:
  temporal-store:
    internal: true

volumes:
  data:
  postgres:
  temporal-postgres:
