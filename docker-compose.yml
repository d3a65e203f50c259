# Memex with CouchDB, Meilisearch and the Tika server. docs/stack.md shows the .env that it needs.
name: memex

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 60s

x-languages: &languages
  OCR_LANGUAGES: ${OCR_LANGUAGES:-eng chi-sim}

services:
  memex:
    <<: *service
    build:
      context: .
      target: memex
      args:
        <<: *languages
        USER_ID: ${USER_ID:-1000}
    depends_on:
      couchdb: {condition: service_healthy}
      meilisearch: {condition: service_healthy}
      tika: {condition: service_healthy}
    environment:
      MEMEX_COUCHDB__URL: http://couchdb:5984
      MEMEX_COUCHDB__USER: &couchdb-user admin
      MEMEX_COUCHDB__PASSWORD: &couchdb-password ${COUCHDB_PASSWORD:?set it in .env}
      MEMEX_MEILISEARCH__URL: http://meilisearch:7700
      MEMEX_MEILISEARCH__KEY: &meilisearch-key ${MEILI_MASTER_KEY:?set it in .env}
      MEMEX_TIKA__URL: http://tika:9998
    ports: ["127.0.0.1:8765:8765"]
    volumes:
      - memex:/memex
      - ./config/full-stack.toml:/memex/memex.toml:ro
      - type: bind
        source: ${INBOX:-~/Memex/inbox}
        target: /inbox
        # Docker would make it for root, and memex could not empty it.
        bind: {create_host_path: false}
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      test: [CMD, curl, --silent, --output, /dev/null, "http://127.0.0.1:8765/"]

  couchdb:
    <<: *service
    image: couchdb:3.5.1
    user: couchdb
    environment:
      COUCHDB_USER: *couchdb-user
      COUCHDB_PASSWORD: *couchdb-password
    configs:
      - {source: couchdb, target: /opt/couchdb/etc/default.d/20-memex.ini}
    ports: ["127.0.0.1:5984:5984"]
    volumes: ["couchdb:/opt/couchdb/data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --silent, --fail, "http://127.0.0.1:5984/_up"]

  meilisearch:
    <<: *service
    build: {context: ., target: meilisearch}
    environment:
      MEILI_ENV: production
      MEILI_MASTER_KEY: *meilisearch-key
      MEILI_NO_ANALYTICS: "true"
      MEILI_LOG_LEVEL: WARN
    ports: ["127.0.0.1:7700:7700"]
    volumes: ["meilisearch:/meili_data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --silent, --fail, "http://127.0.0.1:7700/health"]

  # It has no login, so it gets no port on the host.
  tika:
    <<: *service
    build:
      context: .
      target: tika
      args: *languages
    healthcheck:
      <<: *health
      test: [CMD, curl, --silent, --fail, "http://127.0.0.1:9998/version"]

configs:
  couchdb:
    # `single_node` makes the system databases. Some builds corrupt documents under snappy.
    content: |
      [couchdb]
      single_node = true
      file_compression = deflate_6
      [log]
      level = warning

volumes:
  memex:
  couchdb:
  meilisearch:
