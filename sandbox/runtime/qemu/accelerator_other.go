//go:build !darwin && !windows

package qemu

import (
	"os"
	"regexp"
	goruntime "runtime"
)

const (
	hostAccelerator = kvm
	howToAccelerate = "for KVM, turn virtualization on in the firmware and join the group that owns /dev/kvm"
)

var hardwareSupport = regexp.MustCompile(`\b(vmx|svm)\b`)

func canAccelerate() bool {
	// Some cloud machines have the device without the processor's support, and an ordinary system does not boot on that.
	if processor, _ := os.ReadFile("/proc/cpuinfo"); goruntime.GOARCH == "amd64" && !hardwareSupport.Match(processor) {
		return false
	}
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	return err == nil && device.Close() == nil
}
