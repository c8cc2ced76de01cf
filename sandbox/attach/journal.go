package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/berth/sandbox/link"
	"example.com/berth/schema"
)

const (
	// maxBetweenPrompts bounds what a box can add to the database before the user next has a say.
	maxBetweenPrompts = 256 << 20
	// rowCost is counted for each page and each event, so that many empty ones add up too.
	rowCost = 128
)

var errEndless = fmt.Errorf("it sent over %d MiB of events since the last prompt", maxBetweenPrompts>>20)

// storeJournal returns when it can go no further. Nothing is lost then: the guest keeps what was not stored.
func (a *Attachment) storeJournal() {
	ctx, stored := context.Background(), a.config.Session.Journal
	var allowance allowance
	for {
		page, size, err := link.NextJournalPage(ctx, a.Guest, stored)
		if errors.Is(err, link.ErrNonsense) {
			a.config.Misbehaved(err)
		}
		if err != nil || (len(page.Events) == 0 && page.After == stored) {
			return
		}
		if stored, err = a.config.Store.StoreJournal(ctx, a.config.Session.Box, page); err != nil {
			return
		}
		if slices.ContainsFunc(page.Events, func(e schema.Event) bool { return e.Kind == schema.EventTurnEnd }) {
			a.config.TurnEnded()
		}
		if !a.spend(ctx, &allowance, size+rowCost*(1+len(page.Events))) {
			a.config.Misbehaved(errEndless)
			return
		}
	}
}

type allowance struct {
	spent, unchecked int
	// turn is the latest that the store knows. The box's own word on prompts does not count.
	turn string
}

func (a *Attachment) spend(ctx context.Context, allowance *allowance, bytes int) (within bool) {
	const checkEvery = 1 << 20
	if allowance.unchecked += bytes; allowance.unchecked < checkEvery {
		return true
	}
	if turn, _ := a.config.Store.LatestTurn(ctx, a.config.Session.ID); turn != "" && turn != allowance.turn {
		allowance.turn, allowance.spent = turn, 0
	}
	allowance.spent, allowance.unchecked = allowance.spent+allowance.unchecked, 0
	return allowance.spent <= maxBetweenPrompts
}
