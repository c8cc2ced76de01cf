#!/usr/bin/env bash
# Installs Debian packages, as root. Set-ups that run side by side take turns, since `apt-get update` would not wait.
set -euo pipefail
exec >&2 9>/var/lock/berth-apt
flock 9
apt-get update -qq || echo "berth set-up: some package lists could not be updated; trying with the rest"
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@" >/dev/null 9>&-
