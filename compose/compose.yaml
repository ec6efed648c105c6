# MySQL, Apache Kafka and each service in a container of its own, for one machine.
#
#   docker compose -f compose/compose.yaml up --build --wait
#
# Writes need no token (--no-auth), so every port is published on loopback only.
name: heaviside

x-heaviside: &heaviside
  # Each service builds the same image, and all but one find it in the build cache.
  build:
    context: ..
    dockerfile: compose/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-healthcheck: &healthcheck
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 2m

x-healthy: &healthy
  condition: service_healthy

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    command:
      - --binlog-row-metadata=FULL
      - --gtid-mode=ON
      - --enforce-gtid-consistency=ON
    environment:
      # root can log in only from inside the container: docker compose exec mysql mysql -proot-password cdc
      MYSQL_ROOT_HOST: localhost
      MYSQL_ROOT_PASSWORD: root-password
      # The time zone tables would be megabytes of binlog for the tailer to skip.
      MYSQL_INITDB_SKIP_TZINFO: "1"
    volumes:
      - mysql:/var/lib/mysql
      - ./init.sql:/docker-entrypoint-initdb.d/init.sql:ro
    healthcheck:
      <<: *healthcheck
      # Check over TCP, because the server that runs init.sql listens only on a socket.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/3306"]

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      CLUSTER_ID: aGVhdmlzaWRlLWNvbXBvcw
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # Kafka's internal topics need three brokers by default.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *healthcheck
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/19092"]

  updater:
    <<: *heaviside
    command: [updater, "--listen=0.0.0.0:8091", --no-auth]
    environment:
      HEAVISIDE_MYSQL: updater:updater-password@tcp(mysql:3306)/cdc
    ports: ["127.0.0.1:8091:8091"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8091"]
    depends_on:
      mysql: *healthy

  tail:
    <<: *heaviside
    command:
      - tail
      - --listen=0.0.0.0:8096
      - --env_config_prefix=MAXWELL_
      - --producer=kafka
      - --kafka.bootstrap.servers=kafka:19092
      - --snapshot=cdc.currency
    environment:
      MAXWELL_HOST: mysql:3306
      MAXWELL_USER: tailer
      MAXWELL_PASSWORD: tailer-password
    ports: ["127.0.0.1:8096:8096"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8096"]
    depends_on:
      mysql: *healthy
      kafka: *healthy

  listener:
    <<: *heaviside
    command: [listener, "--listen=0.0.0.0:8094"]
    environment:
      HEAVISIDE_KAFKA: kafka:19092
    ports: ["127.0.0.1:8094:8094"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8094"]
    depends_on:
      kafka: *healthy

  reader:
    <<: *heaviside
    command: [reader, "--listen=0.0.0.0:8092", "--history-url=http://history:8093"]
    environment:
      HEAVISIDE_KAFKA: kafka:19092
    ports: ["127.0.0.1:8092:8092"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8092"]
    depends_on:
      kafka: *healthy

  history:
    <<: *heaviside
    command: [history, "--listen=0.0.0.0:8093", --no-auth]
    environment:
      HEAVISIDE_MYSQL: history:history-password@tcp(mysql:3306)/cdc
      HEAVISIDE_KAFKA: kafka:19092
    ports: ["127.0.0.1:8093:8093"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8093"]
    depends_on:
      mysql: *healthy
      kafka: *healthy

  text:
    <<: *heaviside
    command: [text, "--listen=0.0.0.0:8080", --no-auth]
    environment:
      HEAVISIDE_KAFKA: kafka:19092
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, heaviside, ready, "--url=http://127.0.0.1:8080"]
    depends_on:
      kafka: *healthy

volumes:
  mysql:
  kafka:
