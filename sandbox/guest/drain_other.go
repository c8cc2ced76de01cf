//go:build !unix

package guest

import (
	"io"
	"os"
)

// drain waits for the pipe's end. Boxes are Linux; this only lets the one binary build for a Windows host.
func drain(to io.Writer, pipe *os.File) { _, _ = io.CopyN(to, pipe, maxPipe) }
