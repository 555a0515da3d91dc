# shellcheck shell=bash
# Sourced by the other scripts: where they keep the programs that they install, and how they get them.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLS=${WORKDSH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/workdsh-tools}

say() { printf '\n== %s\n' "$*" >&2; }
fail() {
  printf '%s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

conda_program() { command -v micromamba || command -v mamba || command -v conda; }

# from_conda FOLDER PACKAGE...: installs conda-forge packages in $TOOLS/FOLDER, once, and puts them on PATH.
from_conda() {
  local prefix=$TOOLS/$1 conda
  shift
  if [ "$(cat "$prefix/packages" 2>/dev/null)" != "$*" ]; then
    conda=$(conda_program) || fail "Install micromamba (https://mamba.readthedocs.io) or conda: $* come from conda-forge."
    say "Installing $* in $prefix"
    rm -rf "$prefix"
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/packages"
  fi
  PATH=$prefix/bin:$PATH
}

# from_apt PROGRAM[:PACKAGE]...: installs the programs that are not on PATH.
from_apt() {
  local wanted missing=() sudo=()
  for wanted in "$@"; do have "${wanted%:*}" || missing+=("${wanted#*:}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  have apt-get || fail "Install these first: ${missing[*]}"
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  say "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${missing[@]}" >&2
}

# Builds the executable, unless WORKDSH_BIN names one.
build_release() {
  [ -z "${WORKDSH_BIN:-}" ] || return 0
  have cargo || fail "Install Rust 1.95 or later (https://rustup.rs), then run this again."
  say "Building workdsh"
  cargo build --release --locked --manifest-path "$ROOT/Cargo.toml"
  export WORKDSH_BIN=${CARGO_TARGET_DIR:-$ROOT/target}/release/workdsh
}

# Node 22, which comes with code-server, and the packages of the repository's own JavaScript.
install_node() {
  from_conda code-server code-server=4.114
  from_npm "$ROOT" ci
}

# from_npm FOLDER ARGUMENT...: runs npm there unless node_modules is newer than what the folder asks for.
from_npm() {
  local stamp=$1/node_modules/.package-lock.json
  [ "$stamp" -nt "$1/package.json" ] && [ ! "$1/package-lock.json" -nt "$stamp" ] && return
  say "Installing the npm packages of $1"
  (cd "$1" && npm "${@:2}" --no-audit --no-fund >&2)
}

install_terminal_editors() { from_conda term nvim=0.12.2 helix=25.07.1; }
