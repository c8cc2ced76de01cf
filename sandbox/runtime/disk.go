package runtime

import (
	"context"

	"example.com/berth/schema"
)

// DiskMaker is a Runtime whose boxes start from a base disk.
type DiskMaker interface {
	// MakeDisk builds or registers the disk of new boxes. With nil it builds the default one, unless there is a disk.
	MakeDisk(ctx context.Context, params *schema.DiskParams) error
}
