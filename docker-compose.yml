# `docker compose up` runs a brain. Add `--profile demo` for a simulated robot. See docs/operations.md.

x-service: &service
  image: ${TODDLE_IMAGE:-toddle}
  pull_policy: never  # The hub's entry builds it.
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [brain]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}
  environment:
    TODDLE_HUB: ${TODDLE_HUB:-hub:7471}
    TODDLE_ROBOT: ${TODDLE_ROBOT:-toddle}
    TODDLE_SENSES: ${TODDLE_SENSES:-}
    TODDLE_SPEED: ${TODDLE_SPEED:-1}
    TODDLE_MONITOR_TOKEN: ${TODDLE_MONITOR_TOKEN:-}
    # For the download of pretrained senses. Each is passed on only if it is set.
    HF_ENDPOINT:
    HF_HUB_DISABLE_XET:
    HF_HUB_DOWNLOAD_TIMEOUT:
    HF_HUB_ETAG_TIMEOUT:
    HF_HUB_OFFLINE:

# The file is touched when a process reports over the bus, which a worker does only once its kernels are compiled.
x-healthcheck: &healthcheck
  test: find /tmp/alive -mmin -0.25 | grep -q .
  interval: 5s
  start_period: 10m  # A first start has kernels to compile.

x-worker: &worker
  <<: *service
  healthcheck: *healthcheck
  depends_on:
    hub: {condition: service_healthy}
    birth: {condition: service_completed_successfully}
  volumes: ["brain:/data", "cache:/cache", "tickets:/keys/tickets"]

services:
  hub:
    <<: *service
    pull_policy: build
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${TODDLE_BASE_IMAGE:-python:3.11-slim-bookworm}
    command: toddle-service hub
    healthcheck: *healthcheck
    networks: [brain, field]
    ports: ["${TODDLE_HUB_PORT:-7471}:7471"]  # Open to the network, and locked: only paired keys get in.
    volumes: ["cache:/cache", "hub-keys:/keys/hub", "tickets:/keys/tickets"]

  # Makes the brain, if there is none, and fetches any encoders that it lacks. If it fails, so does `up`.
  birth:
    <<: *service
    command: toddle-service birth
    restart: "no"
    depends_on: &after-hub  # On its first start, the hub makes the key that the others use.
      hub: {condition: service_healthy}
    volumes: ["brain:/data", "cache:/cache"]

  hearing: {<<: *worker, command: toddle-service hearing}
  sight: {<<: *worker, command: toddle-service sight}
  touch: {<<: *worker, command: toddle-service touch}
  concepts: {<<: *worker, command: toddle-service concepts}
  associator: {<<: *worker, command: toddle-service associator}

  monitor:
    <<: *service
    command: toddle-service monitor
    healthcheck:
      <<: *healthcheck
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/7472; printf "GET /healthz HTTP/1.0\r\n\r\n" >&3; grep -q " 200 " <&3']
    depends_on: *after-hub
    ports: ["${TODDLE_MONITOR_PORT:-127.0.0.1:7472}:7472"]
    volumes: ["cache:/cache", "tickets:/keys/tickets"]

  pair-robot:
    <<: *service
    profiles: [demo]
    command: toddle-service pair-robot
    restart: "no"
    depends_on: *after-hub
    volumes: ["cache:/cache", "hub-keys:/keys/hub", "robot-tickets:/robot/tickets"]

  # Like a real robot, it reaches only the hub, and holds only its own key. It gives its lessons and exits.
  robot:
    <<: *service
    profiles: [demo]
    command: toddle-service robot
    restart: on-failure
    depends_on:
      pair-robot: {condition: service_completed_successfully}
    networks: [field]
    tmpfs: [/tmp, "/cache:uid=10001"]
    volumes: ["robot-tickets:/keys/tickets"]

networks:
  brain:
  field:
    internal: true

volumes:
  brain:
  cache:
  hub-keys:
  tickets:
  robot-tickets:
