# docker compose up
# docker compose exec api pincom keys create me --scope admin

x-pincom: &pincom
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Open requests and then running jobs each get PINCOM_SHUTDOWN_SECONDS.
  stop_grace_period: 50s
  environment:
    PINCOM_DATABASE_URL: postgresql://pincom@/pincom?host=/var/run/postgresql
  volumes:
    - store:/data
    - socket:/var/run/postgresql

services:
  api:
    <<: *pincom
    command: [pincom, serve, --host, 0.0.0.0, --no-jobs]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      database:
        condition: service_healthy

  worker:
    <<: *pincom
    command: [pincom, worker]
    healthcheck:
      disable: true
    # By then the API has set up the store's volume and compiled the kernels into it.
    depends_on:
      api:
        condition: service_healthy

  # It has no network. Only containers that mount its socket reach it, so it needs no password.
  database:
    image: postgres:17
    network_mode: none
    restart: unless-stopped
    environment:
      POSTGRES_USER: pincom
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # By TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pincom]
      interval: 2s
      retries: 60

volumes:
  store:
  database:
  socket:
