# shellcheck shell=bash
# Set-up that the scripts share. Source it from the repository's root.

export RANKPLAN_TOOLS=${RANKPLAN_TOOLS:-$HOME/.cache/rankplan}

# Prints those of the Debian packages that are not installed.
missing_packages() {
    local package
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
    done
}

# Installs Debian packages. Without root or apt it names them and carries on.
install_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
        echo "note: these system packages are missing, and installing them needs root and apt: ${missing[*]}" >&2
        return 0
    fi
    (
        # Slurm's and MUNGE's packages start their daemons unless a policy forbids it. The tests start their own.
        policy=/usr/sbin/policy-rc.d
        if [[ ! -e $policy ]]; then
            trap 'rm -f "$policy"' EXIT
            printf '#!/bin/sh\nexit 101\n' >"$policy"
            chmod +x "$policy"
        fi
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
    )
}

# install_conda FOLDER PROGRAM SPEC...: installs conda-forge packages in a folder of their own.
install_conda() {
    local prefix=$RANKPLAN_TOOLS/$1 program=$2
    shift 2
    [[ -e $prefix/$program ]] && return 0
    if ! command -v micromamba >/dev/null; then
        echo "note: micromamba is missing, so this cannot be installed from conda-forge: $*" >&2
        return 0
    fi
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

# Adds Rust targets, where rustup manages the toolchain.
install_rust_targets() {
    local target
    for target in "$@"; do
        [[ -d $(rustc --print sysroot)/lib/rustlib/$target ]] || rustup target add "$target"
    done
}

# The browsers, and the packages that drive them.
install_browser_tools() {
    install_packages chromium firefox-esr fonts-dejavu-core
    command -v npm >/dev/null || install_packages nodejs npm
    if command -v npm >/dev/null && [[ ! tests/browser/node_modules/.package-lock.json -nt tests/browser/package-lock.json ]]; then
        npm ci --prefix tests/browser --silent --no-audit --no-fund
    fi
}
