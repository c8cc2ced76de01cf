import { type Listed, ListView } from "../listView";
import type { AllowScope, NetworkConnection } from "../protocol";
import { icon } from "../rows";
import { titleOf } from "../sessions/describe";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { joined, oneLine, plain } from "../text";
import { ask, type Commands, Owner, pick, pickMany, tell } from "../ui";

const outcomeIcons = { allowed: icon("pass", "testing.iconPassed"), refused: icon("circle-slash", "errorForeground"), failed: icon("warning", "list.warningForeground") };

/** The log of a session's connections, and allowing those that it refused. */
export class Network extends Owner {
  private readonly view: ListView;

  constructor(private readonly sessions: Sessions) {
    super();
    this.view = this.own(new ListView("network", sessions, { load: () => this.load(), key: () => sessions.selected?.network, pollMs: 2000 }));
  }

  readonly commands: Commands = {
    showNetworkLog: async (ref?: SessionRef) => {
      this.sessions.select((await this.sessions.resolve(ref)).id);
      await this.view.show();
    },
    allowHost: async (ref?: SessionRef & { host?: string }) => {
      const { id } = await this.sessions.resolve(ref);
      await this.allow(id, [ref?.host ?? (await ask("The host to allow", { placeHolder: "host, host:port or *.domain" }))]);
    },
    allowPackageHosts: async (ref?: SessionRef) => {
      const { id: sessionId } = await this.sessions.resolve(ref);
      const { hosts } = await this.sessions.server.call("network/suggest", { sessionId }, "Asking the box's package managers");
      const options = hosts.filter(({ allowed }) => !allowed).map(({ host, namedBy }) => ({ value: host, name: host, description: namedBy.join(", ") }));
      if (options.length === 0) return tell("info", "The box's package managers name no host that is not allowed already.");
      const chosen = await pickMany("The box's package managers name these hosts. Allow which?", options);
      if (chosen.length > 0) await this.allow(sessionId, chosen);
    },
  };

  private async allow(sessionId: string, hosts: string[]): Promise<void> {
    const scope = await pick<AllowScope>(`Allow ${oneLine(hosts.join(", "))}`, [
      { value: "once", name: "Once", description: "its next connection" },
      { value: "session", name: "For This Session" },
      { value: "always", name: "Always", description: "in this and every new session" },
    ]);
    await this.sessions.server.call("network/allow", { sessionId, hosts, scope });
    tell("info", `Allowed ${hosts.join(", ")}.`);
  }

  private async load(): Promise<Listed> {
    const { selected, server } = this.sessions;
    if (!selected) return { rows: [], message: "Select a session to see its connections." };
    const { connections } = await server.call("network/log", { sessionId: selected.id });
    const row = ({ time, host, outcome, reason, count, allowable }: NetworkConnection) => ({
      sessionId: selected.id, host, label: oneLine(host), iconPath: outcomeIcons[outcome], tooltip: plain(reason),
      description: oneLine(joined(new Date(time).toLocaleTimeString(), outcome, count > 1 && `${count} times`, reason)),
      contextValue: allowable ? "allowable" : undefined,
    });
    const policy = `${titleOf(selected)} has the ${selected.network ?? "public"} policy.`;
    return { rows: connections.reverse().map(row), message: connections.length > 0 ? policy : `${policy} The gate has seen no connection yet.` };
  }
}
