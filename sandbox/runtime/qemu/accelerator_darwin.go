package qemu

import "golang.org/x/sys/unix"

const (
	hostAccelerator = hvf
	howToAccelerate = "this Mac does not offer HVF"
)

func canAccelerate() bool {
	supported, err := unix.SysctlUint32("kern.hv_support")
	return err == nil && supported != 0
}
