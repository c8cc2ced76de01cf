package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/berth/schema"
)

// unnamedBranch is the value of a bare --branch. Git takes no branch of this name.
const unnamedBranch = "berth/[SESSION]"

type branchFlags struct {
	schema.PullBranchParams
}

var branchFlagNames = []string{"branch", "into", "uncommitted", "message"}

func (f *branchFlags) declare(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Branch, "branch", "", "bring the commits to a new branch of this `name`, and leave your files alone")
	flags.Lookup("branch").NoOptDefVal = unnamedBranch
	flags.StringVar(&f.Folder, "into", "", "the `folder` of the repository that gets the branch (default: the copied one)")
	flags.BoolVar(&f.Uncommitted, "uncommitted", false, "add the uncommitted work to the branch as one more commit")
	flags.StringVarP(&f.Message, "message", "m", "", "the message of that commit")
	_ = command.MarkFlagDirname("into")
	for _, ours := range branchFlagNames {
		for _, other := range []string{"plan", "merge", "overwrite", "keep", "resolved", "patch", "dry-run"} {
			command.MarkFlagsMutuallyExclusive(ours, other)
		}
	}
}

func (*branchFlags) asked(command *cobra.Command) bool {
	return slices.ContainsFunc(branchFlagNames, command.Flags().Changed)
}

func (a *app) pullToBranch(ctx context.Context, session schema.Session, f branchFlags, repository string, paths []string) (err error) {
	params := f.PullBranchParams
	params.SessionID, params.Repository = session.ID, repository
	switch {
	case params.Branch == "":
		return usage("--into, --uncommitted and --message go with --branch")
	case len(paths) > 0:
		return usage("a pull to a branch takes no paths; to name the branch, write --branch=%s", paths[0])
	case params.Branch == unnamedBranch:
		params.Branch = ""
	}
	if params.Folder != "" && !strings.HasPrefix(params.Folder, "~") && !strings.HasPrefix(params.Folder, "file:") {
		if params.Folder, err = filepath.Abs(params.Folder); err != nil {
			return err
		}
	}
	var branch schema.PulledBranch
	err = a.whenRunning(ctx, session.ID, func() (err error) {
		branch, err = call(ctx, a, schema.PullBranch, params)
		return err
	})
	if err != nil {
		return err
	}
	if branch.LeftUncommitted {
		defer a.say("The box also has uncommitted work, which --uncommitted would add.")
	}
	return a.result(branch, "Made the branch %s in %s, with %s.", plain(branch.Branch), plain(branch.Folder), counted(branch.Commits, "new commit"))
}
