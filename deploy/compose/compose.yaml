# The whole product on one machine: docker compose -f deploy/compose/compose.yaml up --build
# Kafka has one node and no authentication, so every port is published on loopback only.
name: retranslate

x-product: &product
  image: retranslate
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-role: &role
  <<: *product
  depends_on:
    setup: {condition: service_completed_successfully}
  # Only a bound: a worker stops once its calls have ended. Keep it equal to worker.grace_period, which `doctor` checks.
  stop_grace_period: 600s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz', timeout=3)"]
    interval: 15s
    start_period: 30s

x-worker: &worker
  <<: *role
  command: [run, --role, classifier, --role, worker]
  environment: [RETRANSLATE_PROVIDERS__DEFAULT__API_KEY]

x-config: &config ./retranslate.toml:/etc/retranslate/retranslate.toml:ro

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  setup:
    <<: *product
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [setup]
    restart: on-failure
    volumes: [*config]
    depends_on:
      kafka: {condition: service_healthy}

  sandbox:
    <<: *product
    command: [sandbox, --listen, "0.0.0.0:8089", --latency, 200ms]

  # A fixed host name and a folder of its own let a restarted worker take its partitions back at once.
  worker-1:
    <<: *worker
    hostname: worker-1
    volumes: [*config, worker-1:/var/lib/retranslate]

  worker-2:
    <<: *worker
    hostname: worker-2
    volumes: [*config, worker-2:/var/lib/retranslate]

  ledger:
    <<: *role
    command: [run, --role, ledger]
    volumes: [*config, ledger:/var/lib/retranslate]

  # Without a token in the environment it makes one, and prints its link: docker compose logs console
  console:
    <<: *product
    command: [console, --listen, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]
    volumes: [*config, ledger:/var/lib/retranslate]
    environment: [RETRANSLATE_CONSOLE__TOKEN, RETRANSLATE_CONSOLE__READ_ONLY_TOKEN]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8080), 3)"]
      interval: 15s
      start_period: 30s
    depends_on:
      ledger: {condition: service_started}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: [../prometheus:/etc/prometheus:ro, prometheus:/prometheus]

  # Signing in is off, so no default password works: whoever reaches the port may look.
  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/retranslate.json

volumes:
  kafka:
  worker-1:
  worker-2:
  ledger:
  prometheus:
