# Builds 0.qcow2, kernel, initrd and host-key.pub in the current directory.
# Arguments: the suite, the packages, and any mirrors. node.tar.gz, if it is there, is unpacked into /usr/local.
set -euo pipefail
suite=$1 packages=$2
shift 2
PATH=$PATH:/usr/sbin:/sbin

build() {
	# Only what finds the disk goes into the initial RAM disk, which every boot unpacks.
	mmdebstrap --variant=apt --format=tar --include="$packages" \
		--essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"; printf "MODULES=list\nRESUME=none\nFSTYPE=ext4\n" >"$1/etc/initramfs-tools/conf.d/berth"' \
		--essential-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"; printf "%s\n" virtio_pci virtio_blk crc32c_generic ext4 >"$1/usr/share/initramfs-tools/modules.d/berth"' \
		--customize-hook='chroot "$1" sh -euc "$BERTH_SETUP"' \
		-- "$suite" root.tar "$@"

	# fakeroot remembers the owners that a user could not give to files.
	owners=(fakeroot --)
	[ "$(id -u)" != 0 ] || owners=(env)
	"${owners[@]}" sh -euc '
		mkdir root
		tar -xf root.tar -C root --numeric-owner --exclude="./dev/*"
		rm root.tar
		[ ! -e node.tar.gz ] || tar -xzf node.tar.gz -C root/usr/local --strip-components=1 --no-same-owner
		cp root/boot/vmlinuz-* kernel
		cp root/boot/initrd.img-* initrd
		cp root/etc/ssh/ssh_host_ed25519_key.pub host-key.pub
		mke2fs -q -t ext4 -E lazy_itable_init=0,lazy_journal_init=1 -d root disk.raw 64G
		rm -rf root node.tar.gz'
	"$BERTH_QEMU_IMG" convert -f raw -O qcow2 disk.raw 0.qcow2
	rm disk.raw
}

# The build is a process group of its own, which ends with standard input.
set -m
build "$@" </dev/null &
builder=$!
{ read -r || kill -- "-$builder"; } &
trap 'kill $! 2>/dev/null' EXIT
set +m
wait "$builder"
