package edits

import (
	"context"

	"example.com/berth/sandbox/link"
)

func (s *service) sendCommits(ctx context.Context, params link.SendCommitsParams, stream *link.Stream) error {
	repo, err := s.open(ctx, params.Repository)
	if err != nil {
		return err
	}
	var tip link.PackedTip
	if tip.Commit, err = repo.Commit(ctx, "HEAD"); err != nil {
		return err
	}
	if params.Message != "" {
		tip.Commit, err = repo.CommitAside(ctx, tip.Commit, params.Message)
	} else {
		tip.LeftUncommitted, err = repo.IsDirty(ctx)
	}
	if err != nil {
		return err
	}
	if err := stream.Send(tip); err != nil || tip.Commit == "" {
		return err
	}
	if err := repo.WritePack(ctx, tip.Commit, params.Have, stream); err != nil {
		return err
	}
	return stream.EndBody()
}

func (s *service) listCommits(ctx context.Context, repository string) ([]string, error) {
	repo, err := s.open(ctx, repository)
	if err != nil {
		return nil, err
	}
	return repo.Recent(ctx)
}

func (s *service) receiveCommits(ctx context.Context, params link.ReceiveCommitsParams, stream *link.Stream) error {
	repo, err := s.open(ctx, params.Repository)
	if err != nil {
		return err
	}
	if err := repo.ReadPack(ctx, stream); err != nil {
		return err
	}
	if err := repo.SetRef(ctx, "refs/remotes/"+link.HostRef(params.Branch), params.Commit); err != nil {
		return err
	}
	var received link.ReceivedCommits
	if params.Advance {
		if received.Advanced, err = repo.Advance(ctx, params.Branch, params.Commit); err != nil {
			return err
		}
	}
	return stream.Send(received)
}
