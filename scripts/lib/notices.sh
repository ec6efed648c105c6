# shellcheck shell=bash disable=SC2154
# Gathers the licences of everything in the binary. Source common.sh first.

# notice TITLE FILE prints a file under a heading.
notice() {
	printf '\n%s\n%s\n\n' '================================================================================' "$1"
	cat "$2"
}

# licence_files prints a line MODULE@VERSION<tab>MODULE_FOLDER<tab>FILE for each licence file. For each
# package in the binary, it searches the package's folder and every parent up to the module's root.
licence_files() {
	local module top dir file found
	go list -C "$root" -deps -f $'{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}' ./cmd/heaviside |
		while IFS=$'\t' read -r module top dir; do
			found=
			while [[ $dir == "$top"* ]]; do
				for file in "$dir"/{[Ll][Ii][Cc][Ee][Nn][CcSs][Ee],COPYING,NOTICE,PATENTS}*; do
					[[ -f $file && $file != *.go ]] || continue
					printf '%s\t%s\t%s\n' "$module" "$top" "$file"
					found=1
				done
				dir=${dir%/*}
			done
			[[ $found ]] || die "$module has no licence file, so it cannot go into a release."
		done | LC_ALL=C sort -u
}

# notices prints THIRD-PARTY-NOTICES.txt.
notices() {
	local files module top file go_licence
	files=$(licence_files) || return
	echo "The heaviside binary contains the following work of others. The source of each Go module, at the"
	echo "version named, can be fetched with: go mod download MODULE@VERSION"
	# Some packagers keep Go's licence beside GOROOT, and Debian among its documents.
	for go_licence in "$(go env GOROOT)"/{,../}LICENSE /usr/share/doc/golang-*-go/copyright; do
		[[ ! -f $go_licence ]] || break
	done
	notice "Go's standard library and runtime" "$go_licence"
	while IFS=$'\t' read -r module top file; do
		notice "$module: ${file#"$top"/}" "$file"
	done <<<"$files"
	notice "What is linked into librdkafka's static build, and data in the binary" "$root/scripts/lib/notices.txt"
	notice "uPlot, the page's chart library" "$root/services/page/static/uplot/LICENSE"
}
