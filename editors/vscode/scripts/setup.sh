#!/usr/bin/env bash
# Installs what the extension's build and tests need, outside the checkout. Messages go to stderr.
#   setup.sh packages    the npm packages, reached through a node_modules link
#   setup.sh editor      code-server and Chromium; prints the exports that name them
set -euo pipefail
shopt -s inherit_errexit 2>/dev/null || true
exec 3>&1 1>&2
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berth
code_server_version=4.114

say() { printf 'berth set-up: %s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }
root_on_debian() { [ "$(id -u)" = 0 ] && grep -qx 'ID=debian' /etc/os-release 2>/dev/null; }

# Two checkouts may run the set-up at once.
take_lock() {
  mkdir -p "$cache"
  exec 4>"$cache/vscode-$1.lock"
  if command -v flock >/dev/null; then flock 4; fi
}

# Go's tools do not follow links, so they never see the Go files that some npm packages hold.
install_packages() {
  command -v npm >/dev/null || fail "the extension needs Node.js 20 or later, with npm."
  packages=$cache/vscode-packages-$(git hash-object package-lock.json | cut -c1-12)
  if [ ! -e "$packages/complete" ]; then
    say "installing the extension's npm packages in $packages"
    mkdir -p "$packages"
    cp package.json package-lock.json .npmrc "$packages"
    (cd "$packages" && npm ci --no-audit --no-fund --loglevel=error)
    touch "$packages/complete"
  fi
  if [ ! -L node_modules ]; then rm -rf node_modules; fi
  ln -sfn "$packages/node_modules" node_modules
}

find_code_server() {
  prefix=$cache/code-server-$code_server_version
  if [ ! -e "$prefix/complete" ]; then
    command -v micromamba >/dev/null ||
      fail "the tests need code-server $code_server_version. Install it and name it in BERTH_CODE_SERVER, or install micromamba."
    say "installing code-server in $prefix"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" -c conda-forge "code-server=$code_server_version" >&2
    touch "$prefix/complete"
  fi
  echo "$prefix/bin/code-server"
}

find_chromium() {
  if command -v chromium || command -v chromium-browser || command -v google-chrome; then return; fi
  root_on_debian || fail "the tests need Chromium or Chrome. Install one, and put it on PATH or name it in BERTH_CHROMIUM."
  say "installing Debian's chromium"
  ../../sandbox/sandboxtest/apt-install.sh chromium fonts-dejavu-core
  command -v chromium
}

case ${1:-} in
packages)
  take_lock packages
  install_packages
  ;;
editor)
  take_lock editor
  code_server=${BERTH_CODE_SERVER:-$(find_code_server)}
  chromium=${BERTH_CHROMIUM:-$(find_chromium)}
  printf 'export BERTH_CODE_SERVER=%q BERTH_CHROMIUM=%q\n' "$code_server" "$chromium" >&3
  ;;
*) fail "usage: setup.sh packages|editor" ;;
esac
