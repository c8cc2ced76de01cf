package history

import (
	"context"
	"slices"

	"example.com/berth/sandbox/runtime"
	"example.com/berth/schema"
)

// Prune removes, or with dryRun only lists, what this state directory made and no session refers to.
// An environment that cannot run on this machine has nothing. An engine that does not answer is listed as an error.
func (s *Service) Prune(ctx context.Context, environments []runtime.Runtime, dryRun bool) (items []schema.PrunedItem, err error) {
	for _, environment := range environments {
		if probed := environment.Probe(ctx); !probed.Available {
			if _, isEngine := environment.(runtime.Engines); isEngine && probed.Status != schema.NotInstalled {
				items = append(items, schema.PrunedItem{Kind: "engine", Name: environment.Address(), Error: "not searched: " + string(probed.Status)})
			}
			continue
		}
		pruned, err := s.PruneEnvironment(ctx, environment, "", dryRun)
		if err != nil {
			return nil, err
		}
		items = append(items, pruned...)
	}
	contents := s.Repos.Contents()
	unused, err := contents.Unused(ctx, s.Store.ReferencedContents)
	if err != nil || unused == 0 {
		return items, err
	}
	baseline := schema.PrunedItem{Kind: "baseline", Name: "file contents", Bytes: unused}
	if !dryRun {
		if err := s.Repos.Collect(ctx); err != nil {
			baseline.Error = err.Error()
		} else if left, _ := contents.Unused(ctx, s.Store.ReferencedContents); left >= unused {
			baseline.Error = "a copy or a pull is using the store; prune again when it has ended"
		}
	}
	return append(items, baseline), nil
}

// PruneEnvironment is Prune for one environment, and for one box unless that is "".
func (s *Service) PruneEnvironment(ctx context.Context, environment runtime.Runtime, box string, dryRun bool) (items []schema.PrunedItem, err error) {
	inventory, ok := environment.(runtime.Inventory)
	if !ok {
		inventory = wholeBoxes{environment}
	}
	// A row is stored before its resources are made, so reading in this order never takes new ones for abandoned.
	resources, err := inventory.Resources(ctx)
	if err != nil {
		return nil, err
	}
	inUse, err := s.keysInUse(ctx)
	if err != nil {
		return nil, err
	}
	resources = slices.DeleteFunc(resources, func(r runtime.Resource) bool {
		return box != "" && r.Box != box || inUse[r.Box] && (r.Snapshot == "" || inUse[r.Snapshot])
	})
	for _, resource := range resources {
		if !dryRun {
			if err := inventory.RemoveResource(ctx, resource); err != nil {
				resource.Error = err.Error()
			}
		}
		items = append(items, resource.PrunedItem)
	}
	return items, ctx.Err()
}

func (s *Service) keysInUse(ctx context.Context) (map[string]bool, error) {
	keys := map[string]bool{}
	sessions, err := s.Store.Stamps(ctx)
	if err != nil {
		return nil, err
	}
	for _, session := range sessions {
		keys[session.Box] = true
	}
	snapshots, err := s.Store.Snapshots(ctx, "")
	for _, snapshot := range snapshots {
		keys[snapshot.SnapshotID] = true
	}
	return keys, err
}

// wholeBoxes is the inventory of a runtime that has none of its own.
type wholeBoxes struct{ runtime.Runtime }

func (w wholeBoxes) Resources(ctx context.Context) (all []runtime.Resource, err error) {
	boxes, err := w.List(ctx)
	for _, box := range boxes {
		all = append(all, runtime.Resource{PrunedItem: schema.PrunedItem{Kind: "box", Name: box}, Box: box})
	}
	return all, err
}

func (w wholeBoxes) RemoveResource(ctx context.Context, resource runtime.Resource) error {
	return w.Destroy(ctx, resource.Box)
}
