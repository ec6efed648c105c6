# shellcheck shell=bash
# Finds or installs the servers. test/testenv looks in the same places.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

kafka_version=4.1.0

# require_mysql SERIES is install_mysql, but exits with advice if it fails.
require_mysql() {
	install_mysql "$1" ||
		die "MySQL $1 could not be found or installed. Put its mysqld on PATH, or install micromamba or conda and run this again."
}

# require_kafka is install_kafka, but exits with advice if it fails.
require_kafka() {
	install_kafka ||
		die "Apache Kafka 4 could not be found or installed. Install Java 17 or later and Maven, or micromamba or conda, and run this again."
}

# is_server PROGRAM PATTERN succeeds if the program runs, and its version matches the pattern.
is_server() {
	[[ $("$1" --no-defaults --version 2>/dev/null) =~ Ver\ $2 ]]
}

# has_server NAME PROGRAM PATTERN looks on PATH, in $cache/NAME and in /usr/sbin.
has_server() {
	is_server "$2" "$3" || is_server "$cache/$1/bin/$2" "$3" || is_server "/usr/sbin/$2" "$3"
}

# install_mysql SERIES finds or installs a release series of MySQL, such as 8.4 or 9.
install_mysql() {
	local name=mysql-$1 pattern="${1//./\\.}\\." package
	has_server "$name" mysqld "$pattern" && return
	if [[ $1 == 5.7 ]]; then # conda-forge split the package at 8.0
		conda_install "$name" "mysql=$1" && return
	else
		conda_install "$name" "mysql-server=$1" "mysql-client=$1" && return
	fi
	# Each Ubuntu release packages one series of MySQL. Debian packages none.
	apt_update || return
	for package in mysql-server-core "mysql-server-core-$1"; do
		if [[ $(private_apt apt-cache policy "$package") =~ Candidate:\ $pattern ]]; then
			apt_install "$name" "$package" && write_launcher "$name" usr/sbin/mysqld "--basedir=$cache/$name/usr"
			return
		fi
	done
	return 1
}

install_mariadb() {
	has_server mariadb mariadbd '.*MariaDB' && return
	apt_install mariadb mariadb-server-core mariadb-client-core || return
	write_launcher mariadb usr/bin/mariadb
	write_launcher mariadb usr/bin/mariadb-install-db "--basedir=$cache/mariadb/usr"
	write_launcher mariadb usr/sbin/mariadbd "--basedir=$cache/mariadb/usr"
}

# has_java succeeds if the java on PATH is version 17 or later.
has_java() {
	[[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

# install_java puts Java and Maven into $cache/java.
install_java() {
	local dir=$cache/java runtime=openjdk-21-jre-headless java store
	if conda_install java openjdk=21 maven; then
		# The system's certificates include any that a company's proxy needs.
		for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
			[[ ! -r $store ]] || ln -sf "$store" "$dir/lib/jvm/lib/security/cacerts"
		done
		return
	fi
	apt_update || return
	[[ $(private_apt apt-cache policy "$runtime") =~ Candidate:\ [0-9] ]] || runtime=openjdk-17-jre-headless
	apt_install java "$runtime" maven || return
	java=$(cd "$dir" && echo usr/lib/jvm/java-*-openjdk-*/bin/java) && java=${java##* } # the last match
	trust_system_certificates "$dir/${java%/bin/java}" || return
	write_launcher java usr/share/maven/bin/mvn
	write_launcher java "$java"
}

# trust_system_certificates JAVA_HOME fills Java's trust store, which Debian's package does only when it is really installed.
trust_system_certificates() {
	local store=$1/lib/security/cacerts certificate
	[[ ! -e $store ]] || return 0
	say "Giving Java the system's certificates ..."
	rm -f "$store"
	for certificate in /etc/ssl/certs/*.pem; do
		quietly "$1/bin/keytool" -J-XX:TieredStopAtLevel=1 -importcert -noprompt -storetype jks -keystore "$store" -storepass changeit \
			-alias "${certificate##*/}" -file "$certificate" || return
	done
}

# use_own_java puts the Java from install_java first on PATH, if there is one.
use_own_java() {
	if [[ -x $cache/java/bin/java ]]; then
		PATH=$cache/java/bin:$PATH
		unset JAVA_HOME
	fi
}

has_kafka() {
	local script
	if script=$(command -v kafka-server-start.sh); then
		compgen -G "$(dirname "$(realpath "$script")")/../libs/kafka_2.13-4.*.jar" >/dev/null && return
	fi
	compgen -G "$cache/kafka/libs/kafka_2.13-4.*.jar" >/dev/null
}

install_kafka() {
	use_own_java
	if ! has_java || ! { has_kafka || have mvn; }; then
		install_java || return
		use_own_java
	fi
	has_kafka && return
	say "Fetching Apache Kafka $kafka_version with Maven into $cache/kafka ..."
	fetch_jars kafka-pom.xml "$cache/kafka/libs"
}

# fetch_jars POM DIR [ARG...] downloads the dependencies of a POM in this folder into DIR. DIR is either complete or absent.
fetch_jars() {
	rm -rf "$2" "$2.draft"
	quietly mvn --batch-mode --quiet --file "$root/scripts/lib/$1" "-Dkafka.version=$kafka_version" "${@:3}" \
		"-DoutputDirectory=$2.draft" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies &&
		mv "$2.draft" "$2"
}
