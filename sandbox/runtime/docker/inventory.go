package docker

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	dockerimage "github.com/docker/docker/api/types/image"
	dockervolume "github.com/docker/docker/api/types/volume"

	"example.com/berth/sandbox/runtime"
	"example.com/berth/schema"
)

var _ runtime.Inventory = (*Runtime)(nil)

const (
	kindContainer = "container"
	kindVolume    = "volume"
	kindImage     = "image"
	// helperLife is longer than any install, during which a helper container may stand idle.
	helperLife = time.Hour
)

// Resources implements runtime.Inventory. Labels pass on to whatever a user makes from a box or a snapshot,
// so a resource must have Berth's name as well.
func (r *Runtime) Resources(ctx context.Context) (all []runtime.Resource, err error) {
	if _, err := r.reach(ctx); err != nil {
		return nil, err
	}
	add := func(kind, name string, bytes int64, box, snapshot string) {
		all = append(all, runtime.Resource{PrunedItem: schema.PrunedItem{Kind: kind, Name: name, Bytes: bytes}, Box: box, Snapshot: snapshot})
	}
	ours := filters.NewArgs(filters.Arg("label", labelOwner+"="+r.owner))
	containers, err := r.api.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return nil, err
	}
	for _, found := range containers {
		if len(found.Names) == 0 {
			continue
		}
		name, box := strings.TrimPrefix(found.Names[0], "/"), found.Labels[labelBox]
		idleHelper := box == "" && found.State != container.StateRunning && time.Since(time.Unix(found.Created, 0)) > helperLife
		if idleHelper || box != "" && strings.HasPrefix(name, boxName(box)) {
			add(kindContainer, name, 0, box, "")
		}
	}
	volumes, err := r.api.VolumeList(ctx, dockervolume.ListOptions{Filters: ours})
	if err != nil {
		return nil, err
	}
	for _, found := range volumes.Volumes {
		if box := found.Labels[labelBox]; box != "" {
			add(kindVolume, found.Name, 0, box, found.Labels[labelSnapshot])
		}
	}
	images, err := r.api.ImageList(ctx, dockerimage.ListOptions{Filters: ours})
	for _, found := range images {
		var bytes int64
		if layers, _ := r.api.ImageHistory(ctx, found.ID); len(layers) > 0 {
			bytes = layers[0].Size
		}
		for _, name := range found.RepoTags {
			repository, tag, _ := strings.Cut(shortName(name), ":")
			switch box, named := strings.CutPrefix(repository, boxName("")); {
			case named && tag == originTag:
				add(kindImage, name, bytes, box, "")
			case named && tag == found.Labels[labelSnapshot] && box == found.Labels[labelBox]:
				add(kindImage, name, bytes, box, tag)
			}
		}
	}
	kept, unlisted := r.keptImages(ctx)
	return append(all, kept...), cmp.Or(err, unlisted)
}

// RemoveResource implements runtime.Inventory.
func (r *Runtime) RemoveResource(ctx context.Context, resource runtime.Resource) error {
	switch resource.Kind {
	case kindContainer:
		return r.remove(ctx, resource.Name)
	case kindVolume:
		return unlessNotFound(r.api.VolumeRemove(ctx, resource.Name, false))
	default:
		return r.untag(ctx, resource.Name)
	}
}
