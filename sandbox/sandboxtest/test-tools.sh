#!/usr/bin/env bash
# As root on Debian, installs the packages whose programs are missing. Elsewhere a test that lacks one fails and names it.
# Usage: test-tools.sh PROGRAM:PACKAGE...
set -euo pipefail
[ "$(id -u)" = 0 ] && grep -qsx 'ID=debian' /etc/os-release || exit 0

missing=()
for pair in "$@"; do
  PATH=$PATH:/usr/sbin command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
  echo "berth set-up: installing sshd for the tests; /etc/ssh/sshd_not_to_be_run keeps it from running as a service" >&2
  mkdir -p /etc/ssh && touch /etc/ssh/sshd_not_to_be_run
fi
if [ ${#missing[@]} -gt 0 ]; then "$(dirname "$0")/apt-install.sh" "${missing[@]}"; fi
# Only its service would make this.
if [[ " $* " == *" sshd:"* ]]; then mkdir -p /run/sshd; fi
