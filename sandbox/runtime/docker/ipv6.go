package docker

import (
	"context"
	"strconv"
	"strings"
)

// firstWithIPv6Loopback is the first engine that gives every container ::1, where the kernel has it.
const firstWithIPv6Loopback = 26

// loopbackIPv6 gives a box on an older engine ::1, which some dev servers insist on.
func loopbackIPv6(plan blueprint) map[string]string {
	major, _, _ := strings.Cut(plan.engine.ServerVersion, ".")
	if version, _ := strconv.Atoi(major); plan.noIPv6 || version >= firstWithIPv6Loopback {
		return nil
	}
	return map[string]string{"net.ipv6.conf.lo.disable_ipv6": "0"}
}

// orWithoutIPv6 makes a new box again if the kernel refuses that setting, which only a start can show.
func (r *Runtime) orWithoutIPv6(ctx context.Context, plan blueprint, start func() error) error {
	refusal := start()
	if refusal == nil || !strings.Contains(refusal.Error(), "disable_ipv6") {
		return refusal
	}
	name := boxName(plan.Box)
	// One that has run holds the user's installed packages.
	if found, err := r.api.ContainerInspect(ctx, name); err != nil || found.State.Status != "created" {
		return refusal
	}
	if err := r.remove(ctx, name); err != nil {
		return err
	}
	plan.noIPv6 = true
	if err := r.create(ctx, name, plan, r.boxContainer); err != nil {
		return err
	}
	return start()
}
