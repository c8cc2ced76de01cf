//go:build !linux

package bubblewrap

import "os/exec"

// The probe fails here before any sandbox is started.

func isolate(*exec.Cmd) {}

func systemCallFilter() []byte { return nil }
