//go:build !linux

package recent

func unmapProgram() {}
