# shellcheck shell=bash
# Tests the depguard rules in .golangci.yml. A rule whose pattern matches no file would pass in silence.

# Each line is a package, and a package that it must not import.
forbidden_imports="
cmd/heaviside heaviside/test/testenv
services/history heaviside/services/reader
services/listener heaviside/services/tailer
services/page heaviside/services/updater
services/reader heaviside/services/listener/mirror
services/tailer heaviside/migrations
services/tailer/sink heaviside/services/reader
services/text heaviside/services/page
services/updater heaviside/services/history
pipeline heaviside/services/text
cache heaviside/pipeline
cmd/heaviside/internal/doctor github.com/twmb/franz-go
binlog heaviside/cache
binlog/row heaviside/internal/kafka
internal/web heaviside/binlog
internal/progress heaviside/services/tailer
migrations heaviside/binlog"

# check_layout_rules LINTER makes an empty module with those imports, and expects the linter to refuse each one.
check_layout_rules() (
	local linter=$1 module package import report status=0
	module=$(mktemp -d)
	trap 'rm -rf "$module"' EXIT
	cd "$module" || exit
	cp "$root/.golangci.yml" .
	# An empty folder stands in for the Kafka client.
	local client=github.com/twmb/franz-go
	mkdir -p "$client"
	printf 'module %s\n' "$client" >"$client/go.mod"
	printf 'module heaviside\ngo 1.26\nrequire %s v0.0.0\nreplace %s => ./%s\n' "$client" "$client" "$client" >go.mod

	# Importers and imports are separate leaf packages, so that the module has no import cycle.
	while read -r package import; do
		[[ -n $package ]] || continue
		mkdir -p "$package/importer" "${import#heaviside/}/imported"
		printf 'package importer\n\nimport _ "%s/imported"\n' "$import" >"$package/importer/importer.go"
		printf 'package imported\n' >"${import#heaviside/}/imported/imported.go"
	done <<<"$forbidden_imports"

	report=$(GOFLAGS='' GOLANGCI_LINT_CACHE=$module/.cache "$linter" run --allow-parallel-runners --enable-only depguard ./... 2>&1) || true
	while read -r package import; do
		if [[ -n $package ]] && ! grep -q "^$package/importer/importer.go:.*(depguard)" <<<"$report"; then
			say "The linter lets $package import $import."
			status=1
		fi
	done <<<"$forbidden_imports"
	((status == 0)) || say "$report"
	exit "$status"
)
