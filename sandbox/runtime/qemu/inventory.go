package qemu

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"example.com/berth/sandbox/runtime"
	"example.com/berth/schema"
)

var _ runtime.Inventory = (*Runtime)(nil)

const (
	kindMachine  = "machine"
	kindSnapshot = "snapshot"
	kindWork     = "unfinished install"
)

// The directories in which a base disk is made and an agent is installed, each under a lock.
const (
	diskWork  = "new-disk"
	agentWork = "new-agent"
)

func (r *Runtime) lockName(name string) string { return r.id + "/" + name }

// inWork calls use with an empty directory, and leaves nothing of that.
func (r *Runtime) inWork(ctx context.Context, name string, use func(machine) error) error {
	unlock, err := r.locks.Lock(ctx, r.lockName(name))
	if err != nil {
		return err
	}
	defer unlock()
	m := machine{r.System, r.path(name)}
	if err := m.remove(ctx); err != nil {
		return err
	}
	defer func() { _ = m.remove(context.WithoutCancel(ctx)) }()
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	return use(m)
}

// clearAbandoned removes the work of a server that died.
func (r *Runtime) clearAbandoned(ctx context.Context, name string) error {
	unlock, abandoned := r.locks.TryLock(r.lockName(name))
	if !abandoned {
		return nil
	}
	defer unlock()
	return machine{r.System, r.path(name)}.remove(ctx)
}

// Resources implements runtime.Inventory.
func (r *Runtime) Resources(ctx context.Context) (all []runtime.Resource, err error) {
	add := func(kind, dir, box, snapshot string) {
		item := schema.PrunedItem{Kind: kind, Name: r.id + "/" + filepath.Base(dir)}
		d, _ := readDisk(dir)
		if info, err := os.Stat(filepath.Join(dir, d.top())); err == nil {
			item.Bytes = info.Size()
		}
		all = append(all, runtime.Resource{PrunedItem: item, Box: box, Snapshot: snapshot})
	}
	boxes, err := r.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, box := range boxes {
		add(kindMachine, r.box(box).dir, box, "")
	}
	for _, name := range []string{diskWork, agentWork} {
		if unlock, free := r.locks.TryLock(r.lockName(name)); free {
			if _, err := os.Stat(r.path(name)); err == nil {
				add(kindWork, r.path(name), "", "")
			}
			unlock()
		}
	}
	snapshots, err := names(r.path("snapshots"))
	for _, name := range snapshots {
		if box, key, named := strings.Cut(name, "."); named && box != "" {
			add(kindSnapshot, r.path("snapshots", name), box, key)
		}
	}
	return all, err
}

// RemoveResource implements runtime.Inventory.
func (r *Runtime) RemoveResource(ctx context.Context, resource runtime.Resource) error {
	switch resource.Kind {
	case kindMachine:
		return r.Destroy(ctx, resource.Box)
	case kindSnapshot:
		return r.RemoveSnapshot(ctx, runtime.Snapshot{Box: resource.Box, Key: resource.Snapshot})
	default:
		return r.clearAbandoned(ctx, baseName(resource.Name))
	}
}
