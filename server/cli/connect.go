package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/berth/schema"
)

const defaultProvider = "claude"

const connectHelp = `Store an agent's API key, or the subscription token that ` + "`claude setup-token`" + ` prints.
It is asked for at a terminal, and otherwise read from standard input: an argument would show in
the process list. The box never sees it. AGENT defaults to ` + defaultProvider + `.`

func agentArgument(args []string) string { return append(args, defaultProvider)[0] }

func (a *app) connectCommand() *cobra.Command {
	var isToken bool
	var keyEnv, baseURL string
	command := &cobra.Command{
		Use: "connect [AGENT]", Short: "Store an agent's API key or subscription token", Long: connectHelp,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeAgent,
		RunE: func(command *cobra.Command, args []string) error {
			secret, err := a.readSecret(command.Context(), keyEnv, "API key, or token from `claude setup-token`")
			if err != nil {
				return err
			}
			params := schema.ConnectParams{Agent: agentArgument(args), APIKey: secret, BaseURL: baseURL}
			if isToken {
				params.APIKey, params.Token = "", secret
			}
			agent, err := call(command.Context(), a, schema.AgentConnect, params)
			if err != nil {
				return err
			}
			return a.result(agent, "%s is connected. The credential is checked by the first prompt.", plain(agent.Name))
		},
	}
	command.Flags().BoolVar(&isToken, "token", false, "the credential is a subscription token (Claude's are recognised without this)")
	command.Flags().StringVar(&keyEnv, "key-env", "", "read the credential from this environment `variable`")
	command.Flags().StringVar(&baseURL, "base-url", "", "the `address` of a gateway or a local model, in place of the provider's")
	return command
}

func (a *app) readSecret(ctx context.Context, variable, what string) (string, error) {
	stdin := int(os.Stdin.Fd())
	if variable != "" {
		return fromVariable(variable)
	}
	state, err := term.GetState(stdin)
	if err != nil { // not a terminal
		return readStdin()
	}
	a.remark(what + " (not shown): ")
	defer a.remark("\n")
	var secret []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(stdin)
		typed <- err
	}()
	select {
	case err := <-typed:
		return string(secret), err
	case <-ctx.Done():
		_ = term.Restore(stdin, state) // or the terminal stays without echo
		return "", ctx.Err()
	}
}

func (a *app) disconnectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "disconnect [AGENT]", Short: "Forget an agent's credential", Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeAgent,
		RunE: func(command *cobra.Command, args []string) error {
			agent, err := call(command.Context(), a, schema.AgentDisconnect, schema.AgentParams{Agent: agentArgument(args)})
			if err != nil {
				return err
			}
			return a.result(agent, "%s is not connected.", plain(agent.Name))
		},
	}
}
