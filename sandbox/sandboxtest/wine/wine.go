// Package wine tests the Windows guest under Wine, from Linux. `make test-wine` runs it.
package wine

// GitPortFile is on Wine's drive. It holds the loopback port to which git.exe sends a GitCall.
const GitPortFile = `C:\git-port`

// GitCall is what git.exe was asked. Linux's git answers it, so that the tests need no Git for Windows.
type GitCall struct {
	Args, Env []string
	Dir       string
	Input     []byte
}

// GitAnswer is what git did.
type GitAnswer struct {
	Output, Errors []byte
	Status         int
}
