# Tools that the project installs go here, and need no root.
export HOOKPOST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hookpost
export PATH := $(HOOKPOST_CACHE)/tools/bin:$(CURDIR)/node_modules/.bin:$(PATH)
PYTHON_TOOLS := $(HOOKPOST_CACHE)/python/bin
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
CONTAINERS ?= $(if $(shell command -v podman),podman,docker)
IMAGE ?= hookpost:$(VERSION)
# Generic code gives many identical functions. A linker that can fold them does.
FOLD = -C link-arg=-Wl,--icf=all
FOLDING = $(shell mkdir -p target && echo 'fn main() {}' | rustc $(FOLD) -o target/linker-probe - 2>/dev/null && echo $(FOLD))
ARCHIVE = hookpost-$(VERSION)-$(shell rustc --print host-tuple)

.PHONY: run shop test lint format build papers dist image-root image bench drills screenshots debug tools test-tools
.NOTPARALLEL:

# HOOKPOST_CACHE is no setting, so `serve` would warn of it.
run: debug
	env -u HOOKPOST_CACHE target/debug/hookpost serve --dev

shop: debug
	scripts/with-postgres examples/shop/run

test: lint debug
	scripts/with-postgres cargo test --locked --no-fail-fast -- --test-threads 4
	playwright test --config end2end

lint: tools test-tools
	scripts/tools --lint
	cargo fmt --all --check
	leptosfmt --check --quiet app/src
	cargo deny --locked check --hide-inclusion-graph licenses bans sources
	cargo clippy --locked --all-targets -- --deny warnings
	cargo clippy --locked --package hookpost-packer -- --deny warnings
	cargo clippy --locked --package hookpost-frontend --target wasm32-unknown-unknown -- --deny warnings
	eslint --max-warnings 0
	tsc
	$(PYTHON_TOOLS)/ruff check --no-cache examples drills end2end engine/tests scripts
	$(PYTHON_TOOLS)/mypy --strict --cache-dir target/mypy examples engine/tests/jinja2_cases.py scripts/papers.py
	shellcheck .ci/run $$(grep -l '^#!/usr/bin/env bash' scripts/* drills/run drills/chart drills/openapi drills/clients/run examples/shop/run)

format: tools
	scripts/tools --lint
	leptosfmt --quiet app/src
	cargo fmt --all

# The console comes first, since the binary embeds it.
build: tools
	scripts/console release target/release-site
	HOOKPOST_SITE=$(CURDIR)/target/release-site cargo rustc --locked --release --package hookpost --bin hookpost -- $(FOLDING)
	mkdir -p dist
	install target/release/hookpost dist/hookpost

papers: tools
	python3 scripts/papers.py dist/papers

dist: build papers
	rm -rf dist/$(ARCHIVE)
	mkdir dist/$(ARCHIVE)
	cp -R dist/hookpost dist/papers/* README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md docs examples deploy dist/$(ARCHIVE)
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)
	rm -r dist/$(ARCHIVE)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(ARCHIVE).tar.gz hookpost papers/* >SHA256SUMS

image-root: build papers
	scripts/image-root

image: image-root
	$(CONTAINERS) build --build-context root=dist/root --tag $(IMAGE) .

bench: build
	cargo build --locked --release --package hookpost-bench
	DURABLE=on scripts/with-postgres target/release/hookpost-bench dist/hookpost $(LOADS)

drills: dist image-root test-tools
	PATH=$$PATH:/usr/sbin ARCHIVE=$(ARCHIVE) drills/run $(DRILLS)

screenshots: debug test-tools
	playwright test --config end2end/screenshots

debug: tools
	scripts/console debug target/site
	cargo build --locked

tools: node_modules/.package-lock.json
	scripts/tools

test-tools:
	scripts/test-tools

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
