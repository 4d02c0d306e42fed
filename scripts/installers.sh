# shellcheck shell=bash
# The ways to install a program, for scripts/ensure. Each fails at once where it does not apply.
# They run as conditions, where `set -e` is off, so every step that matters is checked.

: "${tools:?}"
debs=$tools/debian

has() { command -v "$1" >/dev/null; }

# from_apt PACKAGE installs system-wide, as root.
from_apt() {
	[ "$(id -u)" = 0 ] && has apt-get || return 1
	apt-get -qq update || return 1
	DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$1" >/dev/null
}

# from_conda NAME SPEC creates the environment .tools/NAME.
from_conda() {
	local client
	for client in micromamba mamba conda; do
		has "$client" || continue
		rm -rf "${tools:?}/$1"
		"$client" create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >/dev/null && return
		echo "$client could not install $2" >&2
	done
	return 1
}

# from_conda_program PROGRAM SPEC also links the program into .tools/bin.
from_conda_program() {
	from_conda "$1" "$2" && [ -x "$tools/$1/bin/$1" ] && ln -sf "../$1/bin/$1" "$tools/bin/$1"
}

# from_debs PACKAGE unpacks a package, and what the system lacks of its dependencies, into .tools/debian.
# It keeps package lists of its own, so it needs no root, and it starts no service.
from_debs() {
	has apt-get && has dpkg || return 1
	local work=$tools/apt wanted deb
	local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
	rm -rf "$work"
	mkdir -p "$work/lists/partial" "$work/archives/partial" "$debs"
	"${apt[@]}" update || return 1
	wanted=$("${apt[@]}" --simulate --no-install-recommends --reinstall install "$1" | awk '$1 == "Inst" { print $2 }')
	[ -n "$wanted" ] || return 1
	(cd "$work" && xargs "${apt[@]}" download <<<"$wanted") || return 1
	for deb in "$work"/*.deb; do
		dpkg -x "$deb" "$debs" || return 1
	done
	rm -rf "$work"
}

# wrap PATH COMMAND... writes a script that runs an unpacked program with the unpacked libraries.
wrap() {
	local path=$1 libraries
	shift
	[ -x "$1" ] || return 1
	libraries=$(printf '%s:' "$debs"/usr/lib/*-linux-gnu* "$debs"/lib/*-linux-gnu*)
	mkdir -p "$(dirname "$path")"
	rm -f "$path"
	{
		echo '#!/usr/bin/env bash'
		printf 'export LD_LIBRARY_PATH=%q PYTHONPATH=%q\n' "${libraries%:}" "$debs/usr/lib/python3/dist-packages"
		printf 'exec %s"$@"\n' "$(printf '%q ' "$@")"
	} >"$path"
	chmod +x "$path"
}

from_brew() { has brew && brew install "$1"; }

from_go() {
	echo "building $1; the first time, this can take minutes" >&2
	GOBIN=$tools/bin go install "$1"
}
