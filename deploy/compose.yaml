# The pipeline on separate servers, with two Celery workers and a proxy. docs/deploy.md says how to start it.
name: mes-pipeline

x-settings: &settings
  MES_DATABASE_URL: mysql+pymysql://mes:${MYSQL_PASSWORD:?}@mysql/mes
  MES_S3_URL: http://minio:9000
  MES_S3_ACCESS_KEY: mes-pipeline
  MES_S3_SECRET_KEY: ${S3_SECRET_KEY:?}
  MES_DAGSTER_DATABASE_URL: postgresql+psycopg2://dagster:${POSTGRES_PASSWORD:?}@postgres/dagster
  MES_CELERY_URL: redis://:${REDIS_PASSWORD:?}@redis/0
  MES_DAGSTER_URL: http://pipeline:3000
  MES_DAGSTER_PUBLIC_URL: https://${PUBLIC_HOST:-localhost}:3443
  MES_APP_URL: https://${PUBLIC_HOST:-localhost}

x-pipeline: &pipeline
  image: mes-pipeline
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  volumes: ["${PLANT_FOLDER:?}:/plant:ro"]
  environment: *settings
  depends_on:
    migrate: {condition: service_completed_successfully}
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  mysql:
    image: mysql:8.4
    command: [--innodb-buffer-pool-size=2G, --innodb-redo-log-capacity=1G, --max-connections=400]
    restart: unless-stopped
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?}
      MYSQL_DATABASE: mes
      MYSQL_USER: mes
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?}
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mysql:/var/lib/mysql"]
    healthcheck: {test: [CMD, mysqladmin, ping, --host=127.0.0.1], interval: 5s, retries: 60}

  minio:
    <<: *pipeline
    command: [/var/cache/mes-pipeline/programs/bin/minio, server, /data]
    environment:
      MINIO_ROOT_USER: root
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?}
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]
    depends_on: {}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9000/minio/health/cluster')"]
      interval: 5s
      retries: 60

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: dagster, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 5s, retries: 60}

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?}"]
    restart: unless-stopped
    volumes: ["redis:/data"]

  # The only container of the pipeline that sees the root passwords. It ends once the accounts and tables exist.
  migrate:
    <<: *pipeline
    command: [mes, migrate]
    restart: "no"
    environment:
      <<: *settings
      MES_READER_DATABASE_URL: mysql+pymysql://mes_reader:${MYSQL_READER_PASSWORD:?}@mysql/mes
      MYSQL_ADMIN_URL: mysql+pymysql://root:${MYSQL_ROOT_PASSWORD:?}@mysql
      MINIO_ROOT_USER: root
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?}
    depends_on:
      mysql: {condition: service_healthy}
      minio: {condition: service_healthy}

  # Dagster's code server, daemon and webserver, and the web app.
  pipeline:
    <<: *pipeline
    command: [mes, up]
    environment:
      <<: *settings
      MES_APP_LISTEN: pipeline:8000
      MES_ADMIN_TOKEN: ${ADMIN_TOKEN:?}

  worker:
    <<: *pipeline
    command: [mes, worker, --runs, "2"]
    deploy: {replicas: 2}

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      PUBLIC_HOST: ${PUBLIC_HOST:-localhost}
      DAGSTER_PASSWORD_HASH: ${DAGSTER_PASSWORD_HASH:?}
    ports: ["443:443", "3443:3443", "9443:9443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]

volumes: {mysql: {}, minio: {}, postgres: {}, redis: {}, caddy: {}}
