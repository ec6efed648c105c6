# shellcheck shell=bash
# Finds or installs what the page's checks need. Source common.sh first.

# install_chromium looks for Chromium where test/testenv does. If there is none, it unpacks Debian's package.
install_chromium() {
	local dir=$cache/chromium program libraries
	for program in chromium chromium-browser google-chrome "$dir/bin/chromium" \
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
		have "$program" && return
	done
	apt_install chromium chromium chromium-common fonts-dejavu-core && [[ -x $dir/usr/lib/chromium/chromium ]] || return
	libraries=$(printf '%s:' "$dir"/{usr/,}lib/*-linux-*{,/pulseaudio})
	# XDG_DATA_HOME is where Chromium finds the fonts, on a system that has none.
	printf '#!/usr/bin/env bash\nXDG_DATA_HOME=%q LD_LIBRARY_PATH=%q exec %q "$@"\n' \
		"$dir/usr/share" "${libraries%:}" "$dir/usr/lib/chromium/chromium" >"$dir/bin/chromium"
	chmod +x "$dir/bin/chromium"
}

# check_page checks the page's types, and that its chart library is the one that package.json pins.
check_page() (
	if ! have npm; then
		[[ -x $cache/node/bin/npm ]] || conda_install node nodejs=22 ||
			die "npm is missing. Install Node.js 20 or later, with npm (apt: npm)."
		PATH=$cache/node/bin:$PATH
	fi
	cd "$root/services/page" && quietly npm ci --ignore-scripts --no-audit --no-fund && npm run --silent check
)
