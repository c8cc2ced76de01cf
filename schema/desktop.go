package schema

// The methods on a box's desktop, and on taking files out of a box. They need the box running.
var (
	DesktopOpen = query[SessionParams, DesktopView]("desktop/open",
		"Starts the box's desktop if need be, and returns the address of a page that shows it live. Open it in a browser, or frame it.")
	FileSave = command[SaveFileParams, SavedFile]("file/save",
		"Copies a file of the workspace root, of up to 4 GiB, to the user's machine. It reports progress, and a failure leaves nothing behind.")
)

// DesktopView is where to watch a desktop.
type DesktopView struct {
	// On 127.0.0.1, and valid while this server runs. It holds a secret: do not log or store it. The page needs scripts,
	// and has its own button for taking control. Its links are relative, so it works through a forwarded port or a proxy.
	URL string `json:"url"`
}

// SaveFileParams names a file in a box, and where it goes.
type SaveFileParams struct {
	SessionID string `json:"sessionId"`
	// Absolute, or relative to the workspace root.
	Path string `json:"path"`
	// The absolute path that the user chose: a file, or a directory that exists. Without it, only an image or a video is
	// taken, and it goes to a private file that is safe to give to the system's viewer and is kept for a day.
	Destination string `json:"destination,omitempty" host:"path"`
	// Without it, an existing file is refused as `needsConfirmation`.
	Overwrite bool `json:"overwrite,omitempty"`
}

// SavedFile is a file on the user's machine.
type SavedFile struct {
	// Absolute.
	Path string `json:"path" host:"path"`
	Size int64  `json:"size"`
}
