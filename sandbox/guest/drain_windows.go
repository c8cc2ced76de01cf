package guest

import (
	"io"
	"os"

	"example.com/berth/sandbox/guest/console"
)

// drain copies what is in a pipe now, without waiting for more.
func drain(to io.Writer, pipe *os.File) { console.CopyPending(to, pipe) }
