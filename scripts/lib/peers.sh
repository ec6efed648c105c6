# shellcheck shell=bash
# Functions that scripts/bench and scripts/differential share. A peer is a Java program that Heaviside is compared with.

# shellcheck source=scripts/lib/servers.sh
source "$(dirname "${BASH_SOURCE[0]}")/servers.sh"

# The folder's name has the checksum of peers-pom.xml, so that a change there fetches the jars again.
HEAVISIDE_PEERS=$cache/peers/$kafka_version-$(cksum <"$root/scripts/lib/peers-pom.xml" | cut -d' ' -f1)
export HEAVISIDE_PEERS
# This version of Maxwell needs the Nashorn classes, which were removed in Java 15.
export HEAVISIDE_MAXWELL_JAVA=${HEAVISIDE_MAXWELL_JAVA:-$cache/java-11/bin/java}

need_servers() {
	need_toolchain
	require_mysql 8.4
	require_kafka
}

# install_peer NAME fetches the jars of a profile in peers-pom.xml.
install_peer() {
	if [[ $1 == maxwell && ! -x $HEAVISIDE_MAXWELL_JAVA ]] && ! conda_install java-11 openjdk=11; then
		say "Maxwell needs Java 11. Install micromamba or conda, or set HEAVISIDE_MAXWELL_JAVA to that java program."
		return 1
	fi
	[[ ! -d $HEAVISIDE_PEERS/$1 ]] || return 0
	have mvn || { install_java && use_own_java; } || return
	say "Fetching $1 with Maven into $HEAVISIDE_PEERS ..."
	fetch_jars peers-pom.xml "$HEAVISIDE_PEERS/$1" "--activate-profiles=$1"
}

# build_with_tests PACKAGE builds heaviside, and the package's tests as $work/tests.
build_with_tests() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	say "Building ..."
	export HEAVISIDE_TEST_BINARY=$work/heaviside
	build "$HEAVISIDE_TEST_BINARY" -buildvcs=false
	go test -C "$root" -c -vet=off -tags peers -o "$work/tests" "$1"
}
