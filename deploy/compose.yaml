# One server with SQLite, at http://127.0.0.1:7420/. README.md says how to use it.
name: longhaul

services:
  longhaul:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --public-url, "${PUBLIC_URL:-http://127.0.0.1:7420}"]
    env_file:
      - {path: longhaul.env, required: false}
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["data:/var/lib/longhaul"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7420/api/health"]
      interval: 10s
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # Without these three, neither Longhaul's sandboxes nor Chromium's can make their namespaces.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  data:
