#!/usr/bin/env bash
# The main job, for `make run`, which passes its AGENT, PROMPT, DIR and PULL as RUN_*. Usage: run.sh PATH_TO_BERTH
set -euo pipefail

berth=$1
agent=${RUN_AGENT:-}
prompt=${RUN_PROMPT:-}
flags=(--dir "${RUN_DIR:-.}")
here=$(dirname "$0")
private_host=unix:///var/lib/berth-engine/docker.sock

engine_answers() { docker version >/dev/null 2>&1; }

if [ "$(uname -s)" != Linux ] || engine_answers || { [ -z "${DOCKER_HOST:-}" ] && DOCKER_HOST=$private_host engine_answers; }; then
  exports=$("$here/setup.sh" "$berth")
  eval "$exports"
else
  echo "No Docker engine answers, so asking for the bubblewrap environment (--environment bubblewrap)." >&2
  # Elsewhere berth itself says how to install it.
  if ! command -v bwrap >/dev/null && [ "$(id -u)" = 0 ] && grep -qsx 'ID=debian' /etc/os-release; then
    echo "Installing Debian's bubblewrap." >&2
    "$here/apt-install.sh" bubblewrap
  fi
  flags+=(--environment bubblewrap)
fi

if [ -z "$agent" ]; then
  # Only the answer's last field: the agents' forms have defaults too.
  agent=$("$berth" call agent/list | sed -n 's/.*\],"default":"\([^"]*\)"}$/\1/p')
  if [ -n "$agent" ]; then
    echo "Using the connected agent: $agent." >&2
  else
    agent=shell
    echo "No agent is connected, so using the shell agent, which runs the prompt in bash. For Claude Code: $berth connect claude" >&2
  fi
fi

if [ -z "$prompt" ]; then
  if [ "$agent" = shell ]; then
    # shellcheck disable=SC2016 # expanded in the box
    prompt='# Add a note to the copy
cd ./"$(ls)"
echo "Working in $PWD as $(whoami), with $(find . -name .git -prune -o -type f -print | wc -l) files."
printf "# Notes\n\nWritten in a Berth box.\n" > BERTH-NOTES.md
if [ -f README.md ]; then printf "\nSee also BERTH-NOTES.md.\n" >> README.md; fi'
  else
    prompt='Look at the repository and add BERTH-NOTES.md to it, with a five-line summary of what it is.'
  fi
  # Only the demonstration's session is thrown away.
  flags+=(--rm)
fi

case ${RUN_PULL:-} in "" | 0 | no | false) ;; *) flags+=(--pull) ;; esac

# The private engine's bridge leads nowhere, and a real agent must reach its provider.
if [ "${DOCKER_HOST:-}" = "$private_host" ]; then export BERTH_GATE_NETWORK=host; fi

exec "$berth" run --agent "$agent" "${flags[@]}" -- "$prompt"
