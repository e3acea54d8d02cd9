# Overread for a department. Run ./configure once, then `docker compose up --detach --build`.
# docs/deployment.md explains the rest.
name: overread

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-overread: &overread
  <<: *service
  user: "10001"
  pull_policy: build
  env_file: .env
  environment: &addresses
    DATABASE_URL: postgres://overread:${POSTGRES_PASSWORD:?run ./configure first}@postgres:5432/overread
    REDIS_URL: redis://:${REDIS_PASSWORD:?run ./configure first}@redis:6379/0
    OVERREAD_IMPORT_ROOTS: /import
  volumes:
    - home:/data/home
    - files:/data/files
    - cache:/data/cache
    - models:/data/models
    - ${IMPORT_FOLDER:-./import}:/import:ro
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-web-image: &web-image
  <<: *overread
  build: {context: .., dockerfile: docker/Dockerfile, target: web}

x-touches-alive-file: &touches-alive-file
  test: [CMD-SHELL, "find /tmp/alive -mmin -2 | grep -q ."]
  interval: 30s
  start_period: 1m

x-worker: &worker
  <<: *overread
  build: {context: .., dockerfile: docker/Dockerfile, target: worker}
  healthcheck: *touches-alive-file
  stop_grace_period: 30s

x-vllm: &vllm
  <<: *service
  profiles: [gpu]
  image: vllm/vllm-openai:v0.32.0
  entrypoint: [python3, /serve_pinned.py]
  env_file: .env
  user: "10001:0"  # The volumes' owner. The image supports other users than its own only in this group.
  shm_size: 8gb
  healthcheck:
    test: [CMD, python3, -c, "import urllib.request as http; http.urlopen('http://127.0.0.1:8000/health')"]
    interval: 30s
    start_period: 1h  # The first start downloads the weights.
  depends_on:
    migrate: {condition: service_completed_successfully}  # Its image gives the volumes their owner.

x-vllm-environment: &vllm-environment
  HF_HOME: /data/models
  HF_TOKEN: ${HF_TOKEN:-}
  # These servers need the hub's and the proxy's settings from .env, and none of Overread's secrets.
  POSTGRES_PASSWORD: ""
  REDIS_PASSWORD: ""
  HOME: /tmp
  USER: overread  # torch asks for a name, and the image has none for this number.
  VLLM_NO_USAGE_STATS: "1"

services:
  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    shm_size: 1gb
    environment:
      POSTGRES_USER: overread
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./configure first}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=overread]
      interval: 5s
      start_period: 1m

  redis:
    <<: *service
    image: redis:7
    user: redis
    # It keeps nothing on disk. The database knows every job, and tells an empty Redis again.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run ./configure first}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run ./configure first}
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  migrate:
    <<: *web-image
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *web-image
    command: [web, --bind, "0.0.0.0:8000", --processes, "4"]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/health/"]
      interval: 30s
      start_period: 1m

  scheduler:
    <<: *web-image
    command: [scheduler, --alive-file, /tmp/alive]
    healthcheck: *touches-alive-file

  worker-cpu:
    <<: *worker
    command: [worker, --queues, cpu, --alive-file, /tmp/alive]

  # Add `listen` to COMPOSE_PROFILES, and set OVERREAD_LISTEN_DATASET and OVERREAD_LISTEN_SENDERS.
  listener:
    <<: *worker
    profiles: [listen]
    command: [listen, --clinical, --bind, "0.0.0.0", --alive-file, /tmp/alive]
    ports: ["${LISTEN_HOST:-127.0.0.1}:11112:11112", "${LISTEN_HOST:-127.0.0.1}:2575:2575"]

  worker-exchange:
    <<: *worker
    command: [worker, --queues, exchange, --alive-file, /tmp/alive]

  # Without cards, these two do the model work.

  worker-models-on-cpu:
    <<: *worker
    profiles: [cpu]
    command: [worker, --queues, gpu, --alive-file, /tmp/alive]

  worker-drafts-on-cpu:
    <<: *worker
    profiles: [cpu]
    command: [worker, --queues, drafts, --alive-file, /tmp/alive]

  # Four cards: 0 and 1 train, 2 writes drafts and samples, 3 edits pairs.

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queues, gpu, --alive-file, /tmp/alive]
    environment:
      <<: *addresses
      OVERREAD_VLLM_URL: ${OVERREAD_VLLM_URL-http://vllm:8000/v1}
      OVERREAD_VLLM_CONCURRENCY: "192"  # Of the server's 256 places, so that a draft always finds one.
    shm_size: 8gb  # The cards of one run exchange gradients through it.
    deploy: {resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["0", "1"]}]}}}

  worker-drafts:
    <<: *worker
    profiles: [gpu]
    command: [worker, --queues, drafts, --alive-file, /tmp/alive]
    environment:
      <<: *addresses
      OVERREAD_VLLM_URL: ${OVERREAD_VLLM_URL-http://vllm:8000/v1}
    # For the detector, and for LLaVA-Rad, which vLLM cannot run: leave the service vllm off for that one.
    deploy: {resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["2"]}]}}}

  vllm:
    <<: *vllm
    command:
      - ${OVERREAD_BACKBONE:-google/medgemma-4b-it}
      - --enable-lora
      - --max-lora-rank=64
      - --max-loras=4  # With one, clinicians' drafts would wait while another model is sampled.
      - --max-num-seqs=256
      - --max-model-len=8192
      - '--limit-mm-per-prompt={"image":3}'
      - --gpu-memory-utilization=0.85  # The log-probabilities behind preferences need the rest.
    environment:
      <<: *vllm-environment
      VLLM_ALLOW_RUNTIME_LORA_UPDATING: "True"
    volumes:
      - ./serve_pinned.py:/serve_pinned.py:ro
      - files:/data/files:ro  # It loads adapters by their path.
      - models:/data/models
    deploy: {resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["2"]}]}}}

  editor:
    <<: *vllm
    command:
      - ${EDITOR_MODEL:-openai/gpt-oss-120b}
      - --max-model-len=16384
      - --gpu-memory-utilization=0.95
      - --max-num-batched-tokens=1024  # With vLLM's default for either, it runs out of memory on one H100.
      - --max-num-seqs=128
    environment: *vllm-environment
    volumes: [./serve_pinned.py:/serve_pinned.py:ro, models:/data/models]
    deploy: {resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["3"]}]}}}

volumes:
  database:
  home:
  files:
  cache:
  models:
