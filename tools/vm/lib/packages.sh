# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Debian packages: installing host tools, and unpacking others without root.

# shellcheck disable=SC2034 # for the scripts that source this one
BUILD_PACKAGES=(gcc libc6-dev make perl binutils libelf1 kmod pkgconf libjson-c-dev libmnl-dev
	libseccomp-dev libibverbs-dev libdw-dev)
# shellcheck disable=SC2034
KERNEL_BUILD_PACKAGES=(gcc libc6-dev make bc bison flex kmod libelf-dev libssl-dev perl)
NEXT_DEBIAN=trixie

# install_packages PACKAGE...: the only step that needs root.
install_packages()
{
	local package missing=() sudo=() installed

	command -v dpkg-query >/dev/null || die "this needs Debian 12, for the packages: $*"
	installed=$(dpkg-query -W -f '${db:Status-Status}:${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		[[ $'\n'$installed$'\n' == *$'\n'"installed:$package"$'\n'* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	say "installing Debian packages, as root: ${missing[*]}"
	if ((EUID)); then
		command -v sudo >/dev/null ||
			die "no sudo here; as root, run: apt-get update && apt-get install ${missing[*]}"
		sudo=(sudo)
	fi
	mkdir -p "$CACHE"
	{
		flock 9
		# One unreachable source must not stop an install from the others.
		"${sudo[@]}" apt-get update || true
		"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-remove \
			--no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" ||
			die "could not install: ${missing[*]}"
	} 9>"$CACHE/apt.lock" >&2 </dev/null
}

# Downloads use package lists of their own, which any user can refresh: the
# machine's may be missing, or name a kernel that has left the archive.
# $archive is "native", "arm64", "backports" for the next Debian and its backports, or the
# name of a later release.
private_apt()
{
	local dir=$CACHE/apt-${archive:=native}
	local options=(-o Dir::State::Lists="$dir/lists" -o Dir::Cache="$dir"
		-o Dir::State::Status=/dev/null -o Debug::NoLocking=1
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3)

	case $archive in
	native) ;;
	arm64) options+=(-o APT::Architecture=arm64 -o APT::Architectures=arm64) ;;
	backports) options+=(-o APT::Default-Release="$NEXT_DEBIAN-backports") ;&
	*) options+=(-o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=/dev/null) ;;
	esac
	"$1" "${options[@]}" "${@:2}"
}

# sources_of RELEASE...: the mirror is the one from which this machine gets Debian.
sources_of()
{
	local mirror release

	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		'Release: bookworm' 'Component: main' | head -n 1)
	[[ $mirror ]] || die "apt has no source for Debian 12's main archive"
	for release; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main"
	done
}

refresh_package_lists()
{
	local dir=$CACHE/apt-${archive:=native}

	mkdir -p "$dir/lists/partial"
	{
		flock 9
		case $archive in
		native | arm64) ;;
		backports) sources_of "$NEXT_DEBIAN"{,-backports} >"$dir/sources.list" ;;
		*) sources_of "$archive" >"$dir/sources.list" ;;
		esac
		private_apt apt-get update || true
	} 9>"$dir/update.lock" >&2
}

# dependency_of PACKAGE REGEX: the name of its first dependency that matches.
dependency_of()
{
	private_apt apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -m1 -E "$2" ||
		die "apt knows no $1; are Debian 12's main and security sources enabled?"
}

# Debian's /bin, /sbin and /lib are links into /usr.
unpack_downloads()
{
	local dir=$1 deb top

	for top in bin sbin lib; do
		mkdir -p "$dir/usr/$top"
		ln -sfn "usr/$top" "$dir/$top"
	done
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --no-same-owner --keep-directory-symlink -C "$dir"
		dpkg-deb -f "$deb" Version >"$dir/version"
	done
	rm -r "$dir/debs"
}

# unpack_packages DIR PACKAGE...
unpack_packages()
{
	say "downloading ${*:2}"
	mkdir -p "$1/debs"
	(cd "$1/debs" && private_apt apt-get -o quiet=0 download "${@:2}" >&2)
	unpack_downloads "$1"
}

# unpack_with_dependencies DIR PACKAGE...
unpack_with_dependencies()
{
	say "downloading ${*:2}, and what they need"
	mkdir -p "$1/debs/partial"
	private_apt apt-get -o Dir::Cache::Archives="$1/debs" install -y --download-only \
		--no-install-recommends "${@:2}" >&2
	unpack_downloads "$1"
}
