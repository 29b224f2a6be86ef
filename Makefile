# `make` alone lists the targets. Only Go and make are needed: hack/tools provides the rest.

export CGO_ENABLED := 0

# Expanded only where it is used, so that a target installs no tool but its own.
tool = "$$(go run ./hack/tools/cmd $(1))"

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
ARCH ?= amd64
IMAGE ?= whyslow.dev/whyslow:dev
# -trimpath makes the image the same from any clone, but shares no build cache with the other targets.
IMAGE_BUILD_FLAGS ?= -trimpath
RUN ?= .
BENCH ?= .
FUZZTIME ?= 2m

# The packages whose tests start no server, and two that skip those tests under -short. The long simulations are left to `make test`.
QUICK = ./internal/collect ./internal/workload $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | \
	grep -vE 'hack/(cluster|promtest|scenario|tools)|^[^ ]*/(test/diagnosis|test/forecast|experiment/capacity) ' | cut -d ' ' -f 1)

# The diagnosis cases run beside those, on one seed each. It takes more flags, and more packages.
quick = go test $(1) -short -run '^TestCases$$' ./test/diagnosis & cases=$$!; go test $(1) -short $(QUICK) $(2); status=$$?; wait $$cases && exit $$status

# Everything that `make generate` writes.
GENERATED := api config charts docs

.DEFAULT_GOAL := help
.PHONY: help build generate image dist release demo dev test test-quick test-race test-browser e2e lab platforms bench soak fuzz lint lint-python verify tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^##@/ {printf "\n%s\n", substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

##@ Try it

demo: ## Slow down a service in a local cluster, diagnose it and roll it back
	@go run ./hack/demo

dev: ## Run that cluster, with Prometheus, Traefik and three services under load, until Ctrl-C
	@go run ./hack/demo -dev

##@ Build

build: ## Build bin/whyslow, bin/kubectl-whyslow and bin/manager
	go build -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/whyslow ./cmd/manager
	ln -f bin/whyslow bin/kubectl-whyslow
	ln -f bin/whyslow bin/kubectl_complete-whyslow

generate: ## Regenerate the deep copies, CRDs, RBAC, reference pages and the chart's templates
	$(call tool,controller-gen) object crd paths=./api/... output:crd:artifacts:config=config/crd/bases
	$(call tool,controller-gen) rbac:roleName=whyslow-manager paths=./controllers/... paths=./internal/workload output:rbac:artifacts:config=config/rbac
	$(call tool,controller-gen) rbac:roleName=whyslow-mitigations paths=./internal/mitigation/... paths=./internal/workload/podpolicy output:rbac:artifacts:config=config/mitigations
	$(call tool,controller-gen) rbac:roleName=whyslow-experiments paths=./internal/experiment paths=./internal/workload/podpolicy output:rbac:artifacts:config=config/experiments
	$(call tool,controller-gen) rbac:roleName=whyslow-alerts paths=./internal/server/alerts output:rbac:artifacts:config=config/alerts
	go run ./hack/apidoc
	go run ./hack/clidoc
	go run ./hack/seriesdoc
	go run ./hack/riskdoc
	go run ./hack/chartgen

image: ## Build the operator's image without Docker, into dist/ or, with PUSH=1, a registry (IMAGE=, ARCH=amd64,arm64)
	go run ./hack/image -name '$(IMAGE)' -arch '$(ARCH)' -version '$(VERSION)' $(if $(PUSH),-push) -- $(IMAGE_BUILD_FLAGS)

dist: ## Build the plugin's archives, a krew manifest, the chart and install.yaml into dist/ (IMAGE=, PLATFORMS=linux/amd64)
	go run ./hack/dist -version '$(VERSION)' -image '$(IMAGE)' $(if $(URL),-url '$(URL)') $(if $(PLATFORMS),-platforms '$(PLATFORMS)') -- $(IMAGE_BUILD_FLAGS)

release: image dist ## Build both, and add a software bill of materials for each program and checksums of everything
	for program in whyslow manager; do \
		$(call tool,cyclonedx-gomod) app -json -noserial -main cmd/$$program -output dist/$$program.cdx.json . || exit; \
	done
	cd dist && rm checksums.txt && sums=$$(sha256sum -- *) && echo "$$sums" >checksums.txt

clean: ## Remove bin/ and dist/
	rm -rf bin dist

##@ Check

# Packages that start a cluster run in real time, so one at a time. The simulations take the CPU that those leave, except beside the end-to-end tests.
test: tools ## Run every test, the end-to-end ones included
	@nice -n 19 go test -p 1 -timeout 30m ./test/diagnosis ./test/forecast & simulations=$$!; status=0; \
		go test -p 1 -timeout 30m $$(go list ./... | grep -vE '/test/(diagnosis|forecast|e2e)$$') || status=1; \
		wait $$simulations || status=1; \
		go test -timeout 30m ./test/e2e && exit $$status

test-quick: ## Run the tests that need no server, the diagnosis cases included
	@$(call quick)

test-race: export CGO_ENABLED = 1
test-race: tools ## Run those and the controllers' tests with the race detector, which needs a C compiler
	@$(call quick,-race,./controllers)

test-browser: ## Open the HTML report in headless Chromium, which must be installed
	go test -tags browser ./test/browser

e2e: tools ## Run end-to-end tests verbosely (RUN=PATTERN)
	go test -v -p 1 -count 1 -timeout 30m -run '$(RUN)' ./test/e2e ./test/fleet

# The recordings go to RECORD, an absolute path, if it is set.
lab: tools ## Test against the released vLLM, which is installed in .lab with pip (RUN=PATTERN)
	hack/lab/install.sh
	go test -tags lab -v -count 1 -p 1 -run '^TestLab.*$(RUN)' ./internal/vllm/... ./hack/simvllm/...
	go test -tags lab -v -count 1 -timeout 60m -parallel 2 -run '^TestLab.*$(RUN)' ./test/e2e -record '$(RECORD)'

bench: tools ## Run the benchmarks; those beside other tools install them in .lab with pip and cargo (BENCH=PATTERN)
	@if go test -list '$(BENCH)' ./test/peers | grep -q '^Benchmark'; then hack/lab/peers.sh; fi
	@if go test -list '$(BENCH)' ./test/diagnosis | grep -q '^BenchmarkContest'; then hack/lab/rivals/install.sh; fi
	go test -p 1 -run '^$$' -bench '$(BENCH)' -timeout 60m ./...

platforms: tools ## Test on Kubernetes 1.30, with LeaderWorkerSet, KEDA and Envoy Gateway, and upgrade from the first release; needs micromamba
	@go run ./hack/tools/cmd lws-manager keda-operator egctl >/dev/null
	oldest=$$(go run ./hack/tools/cmd oldest-kubernetes) && \
		WHYSLOW_TOOLS=$$oldest go test -tags platforms -count 1 -p 1 -timeout 30m -run '$(RUN)' ./test/platforms ./internal/mitigation/action

# The trials that need an API server run beside the soak, which mostly waits.
soak: tools ## Do everyday work while one part after another fails, and try each size limit at ten times its value
	go test -tags soak -v -count 1 -p 2 -timeout 16m -run '^TestSoak$$|^TestLimits' ./test/e2e ./test/fleet
	go test -tags soak -count 1 -timeout 4m ./test/limits

fuzz: ## Run each fuzz target for FUZZTIME (RUN=PATTERN)
	hack/fuzz.sh '$(RUN)' '$(FUZZTIME)'

# The linter's cache holds absolute paths. Shared between clones, it gives findings that escape the exclusions.
lint: export GOLANGCI_LINT_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/whyslow/lint-$(firstword $(shell pwd | cksum))
lint: ## Run go vet and golangci-lint on all code, and actionlint
	go vet -tags lab,browser,soak,platforms ./...
	$(call tool,golangci-lint) run
	$(call tool,actionlint) .github/workflows/*.yaml

lint-python: ## Run ruff and mypy on the lab's Python, which needs python3 but not vLLM
	hack/lab/lint.sh

verify: ## Fail if generated files or go.mod are out of date
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && \
		tar cf - $(GENERATED) | tar xf - -C "$$before" && \
		$(MAKE) --no-print-directory generate && \
		for dir in $(GENERATED); do \
			diff -ru "$$before/$$dir" "$$dir" || { echo "$$dir was out of date: commit what make generate wrote"; exit 1; }; \
		done
	go mod tidy -diff

tools: ## Install the pinned servers that the tests run
	@go run ./hack/tools/cmd etcd kube-apiserver kube-controller-manager kube-scheduler kubectl traefik prometheus promtool alertmanager amtool helm >/dev/null
