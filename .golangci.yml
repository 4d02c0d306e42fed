version: "2"

run:
  tests: true
  build-tags: [upgrade]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        workflows-do-no-io:
          files: ["**/workflows/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: &replayed "workflows are replayed, so I/O belongs in an activity"}
            - {pkg: github.com/apache/arrow-go, desc: *replayed}
            - {pkg: github.com/duckdb, desc: *replayed}
            - {pkg: github.com/jackc, desc: *replayed}
            - {pkg: github.com/parquet-go, desc: *replayed}
            - {pkg: github.com/snowflakedb, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/batch, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/localtemporal, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/mapping, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/load, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/reconcile, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/closing, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/control, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/inspect, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/cut, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/plan, desc: "call the planner from an activity, so that a changed rule breaks no replay"}
            - {pkg: github.com/tidemark-dev/tidemark/internal/postgres, desc: *replayed}
            - {pkg: github.com/tidemark-dev/tidemark/internal/warehouse, desc: *replayed}
        the-ledger-and-the-planner-are-pure:
          files: ["**/internal/ledger/**", "**/internal/plan/**", "!$test"]
          list-mode: strict
          allow:
            - cmp$
            - fmt$
            - maps$
            - reflect$
            - slices$
            - strings$
            - time$
            - github.com/tidemark-dev/tidemark/config$
            - github.com/tidemark-dev/tidemark/job$
            - github.com/tidemark-dev/tidemark/internal/fault$
            - github.com/tidemark-dev/tidemark/internal/fragment$
            - github.com/tidemark-dev/tidemark/internal/ledger$
            - github.com/tidemark-dev/tidemark/internal/schema$
            - github.com/tidemark-dev/tidemark/internal/words$
        steps-know-nothing-of-temporal:
          files: ["**/internal/{load,cut,reconcile,closing,control,inspect}/**"]
          deny:
            - {pkg: go.temporal.io, desc: &adapted "activities adapts the steps to Temporal"}
            - {pkg: github.com/tidemark-dev/tidemark/workflows, desc: *adapted}
        one-package-embeds-temporal:
          files: ["$all", "!**/internal/localtemporal/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: &heavy "it is slow to build and link; go through internal/localtemporal"}
            - {pkg: github.com/temporalio/ui-server, desc: *heavy}
        test-helpers-stay-out-of-the-product:
          files: ["!$test", "!**/internal/testenv/**", "!**/tools/**"]
          deny:
            - {pkg: github.com/tidemark-dev/tidemark/internal/testenv, desc: "only tests and tools/ may use it"}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tidemark-dev/tidemark

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
