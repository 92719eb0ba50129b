# docker compose up                      one server, on the processor
# docker compose --profile gpu up        one server, on an NVIDIA GPU
# docker compose --profile replicas up   two servers on PostgreSQL, behind a proxy
name: facewright

x-server: &server
  build: {context: ., dockerfile: docker/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 90s

x-port: &port ["${FACEWRIGHT_PUBLISH:-127.0.0.1:8000}:8000"]

services:
  facewright:
    <<: *server
    profiles: [""]  # when no other is chosen
    ports: *port
    volumes: [data:/data]

  gpu:
    <<: *server
    profiles: [gpu]
    build: {context: ., dockerfile: docker/Dockerfile, args: {DEVICE: cuda}}
    gpus: all
    ports: *port
    volumes: [data:/data]

  replica:
    <<: *server
    profiles: [replicas]
    scale: 2
    environment:
      FACEWRIGHT_DATABASE_URL: postgresql://facewright@/facewright?host=/var/run/postgresql
    volumes: [socket:/var/run/postgresql]
    depends_on:
      database: {condition: service_healthy}

  # It has no network, and so needs no password: only the replicas share its socket.
  database:
    image: pgvector/pgvector:pg18
    profiles: [replicas]
    network_mode: none
    shm_size: 2gb  # for building an index
    restart: unless-stopped
    environment: {POSTGRES_USER: facewright, POSTGRES_HOST_AUTH_METHOD: trust}
    volumes: [database:/var/lib/postgresql, socket:/var/run/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=facewright]
      interval: 2s
      start_period: 1m

  proxy:
    image: nginxinc/nginx-unprivileged:stable-alpine
    profiles: [replicas]
    restart: unless-stopped
    ports: *port
    volumes:
      - ./docker/proxy.conf:/etc/nginx/conf.d/default.conf:ro
      - ./docker/replicas.conf:/etc/nginx/conf.d/replicas.conf:ro
    depends_on:
      replica: {condition: service_healthy}

volumes:
  data:
  database:
  socket:
