BIN    ?= bin
DIST   ?= dist
COMMIT ?= $(shell git rev-parse HEAD 2>/dev/null)
# For the CI recipe: where this clone came from, as an https URL with no login in it.
SOURCE ?= $(shell git remote get-url origin 2>/dev/null | sed -nE 's,^(https://|ssh://)?([^@/]*@)?([[:alnum:]][[:alnum:].-]*\.[a-z]+)[:/]([[:alnum:]._/-]+)$$,https://\3/\4,p')
APPS   := testdata/apps
APP    ?= $(basename $(notdir $(wildcard testdata/trials/*.txtar)))
GATES  ?= 20
HUNTED  = $(if $(filter file,$(origin APP)),$(basename $(notdir $(wildcard testdata/hunts/*.txtar))),$(APP))
TARGET  = $(shell go env GOOS)_$(shell go env GOARCH)

export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.PHONY: build demo test apps mutants bench lint dist

# The static binary, in bin/.
build:
	go build -ldflags '-s -w -X main.commit=$(COMMIT) -X main.source=$(SOURCE)' -o '$(BIN)/keploy' ./cmd/keploy

# The whole flow on the sample app, on PostgreSQL if it is installed.
demo: build
	go build -C $(APPS) -o '$(abspath $(BIN))/demo/' ./orders ./orders/payments ./orders/traffic ./freeport
	go build -C $(APPS) -o '$(abspath $(BIN))/demo/orders-in-euros' -ldflags '-X main.currency=EUR' ./orders
	@PATH='$(abspath $(BIN)):$(abspath $(BIN))/demo':"$$PATH" sh $(APPS)/orders/demo.sh

# Scenarios mostly wait, so more of them run at once than there are cores.
test:
	@.ci/install --check
	go test -count=1 -parallel 4 -timeout 20m ./...

# The trials of real apps; see testdata/README.md. With CI=true, a missing package fails its trial.
apps:
	@.ci/install --check $(APP)
	CI=true go test -C cmd/keploy -count=1 -timeout 0 -run "^TestApps$$/^($$(echo $(APP) | tr ' ' '|'))$$" -gates $(GATES)

# The hunt for mutants that pass the gate; see testdata/README.md.
mutants:
	@.ci/install --check $(HUNTED)
	CI=true go test -C cmd/keploy -count=1 -timeout 0 -run "^TestMutants$$/^($$(echo $(HUNTED) | tr ' ' '|'))$$" \
		-hunt -mutants $(or $(COUNT),0) -seed $(or $(SEED),1) -only '$(MUTANT)'

# The figures of docs/performance.md. It wants a quiet machine.
bench:
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 30m ./cmd/keploy

# The last two lines compile the files that only other machines use.
lint:
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	go vet -C $(APPS) ./...
	go tool staticcheck ./...
	staticcheck=$$(go tool -n staticcheck) && cd $(APPS) && "$$staticcheck" ./...
	GOOS=linux GOARCH=arm64 go build -o /dev/null ./cmd/keploy
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/keploy

# A .tar.gz of the binary and its manual, in dist/.
dist: build
	mkdir -p '$(DIST)'
	tar -czf '$(DIST)/keploy_$(TARGET).tar.gz' $(wildcard README.md CHANGELOG.md docs) -C '$(BIN)' keploy
