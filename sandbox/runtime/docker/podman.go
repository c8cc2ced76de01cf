package docker

import (
	"context"
	"strings"
	"sync"

	"github.com/docker/docker/api/types/mount"
	dockervolume "github.com/docker/docker/api/types/volume"
)

// Where Podman's Docker API differs.

// labelVolumes makes a container's volumes ahead of it, since Podman drops the labels of one that a mount makes.
func (r *Runtime) labelVolumes(ctx context.Context, mounts []mount.Mount) {
	var made sync.WaitGroup
	for _, wanted := range mounts {
		if options := wanted.VolumeOptions; options != nil && len(options.Labels) > 0 {
			// It may exist already. Any other failure comes again with the container.
			made.Go(func() {
				_, _ = r.api.VolumeCreate(ctx, dockervolume.CreateOptions{Name: wanted.Source, Labels: options.Labels})
			})
		}
	}
	made.Wait()
}

// shortName is an image's name without the registry that Podman puts before a local one.
func shortName(name string) string {
	if parts := strings.Split(name, "/"); parts[0] == "localhost" && len(parts) == 2 || len(parts) == 3 && parts[1] == "library" {
		return parts[len(parts)-1]
	}
	return name
}
