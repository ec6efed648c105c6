version: "2"

run:
  build-tags:
    - opensearch # the history service against a real search server
    - peers # scripts/bench and scripts/differential
    - release # scripts/package --test

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - intrange
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # These rules keep imports pointing down the layout. scripts/lib/layout.sh checks that each one fires.
    depguard:
      rules:
        product:
          list-mode: lax
          files: ["$all", "!${config-path}/test/**", "!$test"]
          deny:
            - { pkg: heaviside/test, desc: "only tests may import the harnesses" }
        kafka-clients:
          list-mode: lax
          files: ["$all", "!${config-path}/internal/kafka/**", "!${config-path}/cmd/heaviside/internal/local/broker/**", "!${config-path}/test/**", "!$test"]
          allow: [github.com/twmb/franz-go/pkg/sr] # a schema registry's client, which does not speak to Kafka
          deny:
            - { pkg: github.com/confluentinc, desc: "use heaviside/internal/kafka" }
            - { pkg: github.com/twmb/franz-go, desc: "use heaviside/internal/kafka" }
        history:
          list-mode: lax
          files: ["${config-path}/services/history/**", "!$test"]
          allow: [heaviside/services/history]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        listener:
          list-mode: lax
          files: ["${config-path}/services/listener/**", "!$test"]
          allow: [heaviside/services/listener]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        page:
          list-mode: lax
          files: ["${config-path}/services/page/**", "!$test"]
          allow: [heaviside/services/page]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        reader:
          list-mode: lax
          files: ["${config-path}/services/reader/**", "!$test"]
          allow: [heaviside/services/reader]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        tailer:
          list-mode: lax
          files: ["${config-path}/services/tailer/**", "!$test"]
          allow: [heaviside/services/tailer]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
            - { pkg: heaviside/migrations, desc: "the tailer knows nothing of the currency database" }
        text:
          list-mode: lax
          files: ["${config-path}/services/text/**", "!$test"]
          allow: [heaviside/services/text]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        updater:
          list-mode: lax
          files: ["${config-path}/services/updater/**", "!$test"]
          allow: [heaviside/services/updater]
          deny:
            - { pkg: heaviside/services, desc: "no service imports another" }
        pipeline:
          list-mode: lax
          files: ["${config-path}/pipeline/**", "!$test"]
          allow: [heaviside/pipeline, heaviside/cache, heaviside/binlog, heaviside/internal]
          deny:
            - { pkg: heaviside/, desc: "imports point down the layout in CONTRIBUTING.md" }
        cache:
          list-mode: lax
          files: ["${config-path}/cache/**", "!$test"]
          allow: [heaviside/cache, heaviside/binlog, heaviside/internal]
          deny:
            - { pkg: heaviside/, desc: "imports point down the layout in CONTRIBUTING.md" }
        binlog:
          list-mode: lax
          files: ["${config-path}/binlog/**", "!$test"]
          allow: [heaviside/binlog, heaviside/internal]
          deny:
            - { pkg: heaviside/, desc: "imports point down the layout in CONTRIBUTING.md" }
            - { pkg: heaviside/internal/changes, desc: "binlog must build without cgo, and this package uses Kafka" }
            - { pkg: heaviside/internal/kafka, desc: "binlog must build without cgo, and this package uses Kafka" }
            - { pkg: heaviside/internal/progress, desc: "binlog must build without cgo, and this package uses Kafka" }
            - { pkg: heaviside/internal/topics, desc: "binlog must build without cgo, and this package uses Kafka" }
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**", "!${config-path}/internal/changes/**", "!${config-path}/internal/progress/**", "!${config-path}/internal/writetoken/**", "${config-path}/migrations/**", "!$test"]
          allow: [heaviside/internal]
          deny:
            - { pkg: heaviside/, desc: "imports point down the layout in CONTRIBUTING.md" }
        # The one exception: messages, reports and tokens carry binlog's table names and points.
        internal-on-binlog:
          list-mode: lax
          files: ["${config-path}/internal/changes/**", "${config-path}/internal/progress/**", "${config-path}/internal/writetoken/**", "!$test"]
          allow: [heaviside/internal, heaviside/binlog$]
          deny:
            - { pkg: heaviside/, desc: "imports point down the layout in CONTRIBUTING.md" }
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - heaviside

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
