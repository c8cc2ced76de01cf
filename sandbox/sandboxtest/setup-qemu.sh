#!/usr/bin/env bash
# Installs what `make test-qemu` needs, as root on Debian. Elsewhere it says what to install.
set -euo pipefail
PATH=$PATH:/usr/sbin
emulator=qemu-system-x86
[ "$(uname -m)" != aarch64 ] || emulator=qemu-system-arm
missing=()
for need in "qemu-system-$(uname -m):$emulator" qemu-img:qemu-utils mmdebstrap:mmdebstrap mke2fs:e2fsprogs; do
	command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
[ ${#missing[@]} != 0 ] || exit 0
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
	echo "berth set-up: install the Debian packages ${missing[*]} fakeroot uidmap, or their equivalents" >&2
	exit 1
fi
exec "$(dirname "$0")/apt-install.sh" "${missing[@]}"
