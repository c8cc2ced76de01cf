import * as vscode from "vscode";
import { ListView } from "../listView";
import type { Port, PortParams } from "../protocol";
import { icon, type Row } from "../rows";
import type { SessionRef, Sessions } from "../sessions/sessions";
import { joined } from "../text";
import { ask, type Commands, Owner, pick, setContext, tell } from "../ui";

type PortRef = Partial<PortParams> & SessionRef;

/** The ports that listen in the selected session's box, and their forwards to this machine. */
export class Ports extends Owner {
  constructor(private readonly sessions: Sessions) {
    super();
    const ports = () => sessions.selected?.ports ?? [];
    this.own(new ListView("ports", sessions, { key: ports, load: () => ({ rows: ports().map((port) => portRow(sessions.selected?.id, port)) }) }));
    this.own(sessions.onDidChange(() => setContext("hasPorts", ports().length > 0)));
  }

  readonly commands: Commands = {
    forwardPort: async (ref?: PortRef) => {
      const params = await this.choose("Forward which port?", ref);
      const { url } = await this.sessions.server.call("port/forward", params);
      tell("info", `Port ${params.port} of the box is at ${url}.`, { "Open in Browser": ["berth.openPort", params] });
    },
    openPort: async (ref?: PortRef) => {
      const { url = "" } = await this.sessions.server.call("port/forward", await this.choose("Open which port?", ref));
      await vscode.env.openExternal(vscode.Uri.parse(url, true));
    },
    closePort: async (ref?: PortRef) => {
      const { id: sessionId, ports = [] } = await this.sessions.resolve(ref);
      const forwarded = ports.filter(({ url }) => url).map(({ port, url }) => ({ value: port, name: String(port), description: url }));
      await this.sessions.server.call("port/close", { sessionId, port: ref?.port ?? (await pick("Stop forwarding which port?", forwarded, "no port is forwarded")) });
    },
  };

  private async choose(question: string, ref?: PortRef): Promise<PortParams> {
    const { id: sessionId } = await this.sessions.resolve(ref);
    if (ref?.port) return { sessionId, port: ref.port };
    const { ports } = await this.sessions.server.call("port/list", { sessionId });
    const options = ports.map((each) => ({ value: each.port, name: String(each.port), description: stateOf(each) }));
    const validateInput = (text: string) => (/^\s*\d{1,5}\s*$/.test(text) ? undefined : "A port is a number from 1 to 65535.");
    const listed = await pick(question, [...options, { value: 0, name: "Another Port" }]);
    return { sessionId, port: listed || Number(await ask("The port in the box", { validateInput })) };
  }
}

function stateOf({ listening, url }: Port): string {
  return joined(url, listening ? !url && "listening" : "nothing listens");
}

function portRow(sessionId: string | undefined, port: Port): Row & PortRef {
  return {
    sessionId, port: port.port, id: JSON.stringify([sessionId, port.port]), label: String(port.port), description: stateOf(port),
    iconPath: port.url ? icon("radio-tower", "testing.iconPassed") : icon("plug"), contextValue: port.url ? "port.forwarded" : "port",
  };
}
