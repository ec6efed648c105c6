# shellcheck shell=bash
# Functions that all the scripts and .ci/run share. They install everything under
# $cache, so nothing needs root, and removing that folder uninstalls it all.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/heaviside

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

need_toolchain() {
	have go || die "Go is missing. Install Go 1.26 or later."
	local compiler
	read -r compiler _ < <(go env CC)
	have "$compiler" || die "A C compiler is missing, and the Kafka client needs one. Install gcc (apt: build-essential; macOS: xcode-select --install)."
	export CGO_ENABLED=1
}

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" | tail -n 25 >&2
	return 1
}

# conda_install NAME SPEC... installs from conda-forge into $cache/NAME.
conda_install() {
	local dir=$cache/$1 tool
	shift
	for tool in micromamba mamba conda; do
		have "$tool" || continue
		say "Installing $* with $tool into $dir ..."
		rm -rf "$dir"
		quietly "$tool" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" && return
		rm -rf "$dir"
	done
	return 1
}

# private_apt TOOL ARG... runs apt-get or apt-cache with package lists under $cache, not the system's.
private_apt() {
	"$1" -o "Dir::State::Lists=$cache/apt/lists" -o "Dir::Cache=$cache/apt" -o Debug::NoLocking=1 \
		-o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# apt_update fetches the package lists once for each run of a script. It fails on a system without apt.
apt_update() {
	have apt-get && have dpkg || return
	[[ -z ${apt_updated-} ]] || return 0
	say "Reading apt's package lists ..."
	mkdir -p "$cache/apt/lists/partial" "$cache/apt/archives/partial"
	# One broken source fails the command, but the others' lists may be enough.
	quietly private_apt apt-get update || true
	apt_updated=1
}

# apt_install NAME PACKAGE... unpacks packages, and the dependencies that the
# system lacks, into $cache/NAME. The system itself is not changed.
apt_install() {
	local dir=$cache/$1 deb link
	shift
	apt_update || return
	say "Unpacking $* from apt into $dir ..."
	rm -rf "$dir" "$cache"/apt/archives/*.deb
	quietly private_apt apt-get install --yes --download-only --reinstall --no-install-recommends "$@" || return
	mkdir -p "$dir/bin"
	for deb in "$cache"/apt/archives/*.deb; do
		dpkg -x "$deb" "$dir" && rm "$deb" || return
	done
	# Point absolute symbolic links at the unpacked files.
	while IFS= read -r -d '' link; do
		if [[ -e $dir$(readlink "$link") ]]; then
			ln -sfn "$dir$(readlink "$link")" "$link"
		fi
	done < <(find "$dir" -type l -lname '/*' -print0)
}

# write_launcher NAME PROGRAM [ARG...] writes a script into $cache/NAME/bin that runs a program
# from apt_install with its unpacked libraries. The script appends ARG... to its own arguments.
write_launcher() {
	local dir=$cache/$1 program=$2 libraries
	shift 2
	libraries=$(printf '%s:' "$dir"/{usr/,}lib/*-linux-*)
	{
		printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"' "${libraries%:}" "$dir/$program"
		(($# == 0)) || printf ' %q' "$@"
		echo
	} >"$dir/bin/${program##*/}"
	chmod +x "$dir/bin/${program##*/}"
}

# build OUTPUT [FLAG...] builds the heaviside binary.
build() {
	go build -C "$root" "${@:2}" -o "$1" ./cmd/heaviside
}
