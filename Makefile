VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS = -X main.version=$(VERSION)

# The concurrent packages. The command's own goroutines are covered by the tests that call rig.Race.
RACE ?= ./worker ./workflows ./internal/progress ./internal/scratch ./internal/telemetry ./internal/warehouse/duckdb

TEST_TOOLS = postgres postgres-14 postgres-18 dbt pgbouncer sshd mailpit weed temporal sqlfluff sqlglot promtool
LINT_TOOLS = golangci-lint workflowcheck

export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: help build tools quick test upgrade lint demo bench chaos dist clean
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-7s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/tidemark
	go build -ldflags '$(LDFLAGS)' -o bin/tidemark ./cmd/tidemark

tools: ## Find or install everything that the other targets need
	@scripts/ensure $(TEST_TOOLS) $(LINT_TOOLS)

quick: ## Run the tests that need no Temporal server
	@scripts/ensure postgres sshd mailpit weed sqlfluff sqlglot promtool
	@scripts/test quick

test: ## Run every test, and the concurrent code under the race detector
	@scripts/ensure $(TEST_TOOLS)
	@scripts/test all $(RACE)

upgrade: build ## Let the last release make state, and continue with this build (go test's flags in ARGS)
	@scripts/ensure postgres temporal
	@release=$$(scripts/build-release) && TIDEMARK_BIN='$(CURDIR)/bin/tidemark' TIDEMARK_RELEASE_BIN="$$release" \
		GOGC=400 go test -tags upgrade -ldflags '-s -w' -count=1 -parallel 5 -timeout 20m ./e2e/upgrade $(ARGS)

# A cache shared with another checkout names that one's files, and loses their nolint comments once they are gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint: ## Check formatting, vet, lint, and that workflows are deterministic
	@scripts/ensure $(LINT_TOOLS)
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l $(wildcard */)) && test -z "$$unformatted" || \
		{ echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet -tags upgrade ./...
	.tools/bin/golangci-lint run
	.tools/bin/workflowcheck ./workflows/...
	cd examples/goapi && go vet . && ../../.tools/bin/golangci-lint run

demo: build ## Replicate a throwaway PostgreSQL, break things and recover
bench: build ## Measure speed and memory beside the baselines (flags in ARGS)
chaos: build ## Inject faults and check the promises (flags in ARGS)
bench: EXTRA_TOOLS = temporal
chaos: EXTRA_TOOLS = temporal weed
chaos: EXTRA_ARGS = -release "$$(scripts/build-release)"
demo bench chaos:
	@scripts/ensure postgres $(EXTRA_TOOLS)
	TIDEMARK_BIN='$(CURDIR)/bin/tidemark' go run ./tools/$@ $(EXTRA_ARGS) $(ARGS)

dist: LDFLAGS += -s -w
dist: build ## Pack a release archive into dist/
	@scripts/dist bin/tidemark '$(VERSION)'

clean: ## Delete bin/, dist/ and the tools in .tools/
	rm -rf bin dist .tools
