import * as vscode from "vscode";
import { Failure } from "../failure";
import type { Agent } from "../protocol";
import type { Server } from "../server/server";
import { plain } from "../text";
import { ask, type Commands, pick, tell } from "../ui";

export function connectCommands(server: Server): Commands {
  async function pickAgent(question: string, wanted: (agent: Agent) => boolean, id?: string): Promise<Agent> {
    const agents = (await server.call("agent/list", {})).agents.filter(wanted);
    const options = agents.map((agent) => ({ value: agent, name: agent.name, description: agent.connected ? "connected" : "not connected" }));
    return agents.find((agent) => agent.id === id) ?? pick(question, options, "no agent is connected");
  }

  return {
    async connectAgent(ref?: { agent?: string }) {
      const agent = await pickAgent("Connect which agent?", () => true, ref?.agent);
      const how = await pick(`How should ${agent.name} sign in?`, [
        { value: "apiKey", name: "API Key", icon: "key" },
        { value: "token", name: "Subscription Token", icon: "account", detail: "What `claude setup-token` prints in a terminal" },
        { value: "gateway", name: "API Key and Address", icon: "server", detail: "For a company gateway or a local model" },
      ] as const);
      const baseUrl = how === "gateway" ? await ask("The address, in place of the provider's") : undefined;
      const secret = await ask(`The ${how === "token" ? "token" : "API key"}. It stays on this machine: no box ever sees it.`, { password: true });
      await server.call("agent/connect", { agent: agent.id, baseUrl, ...(how === "token" ? { token: secret } : { apiKey: secret }) });
      tell("info", `${agent.name} is connected. The first prompt checks the credential.`);
    },
    async disconnectAgent() {
      const agent = await pickAgent("Forget which agent's credential?", ({ connected }) => connected);
      if ((await server.call("agent/disconnect", { agent: agent.id })).connected) throw new Failure(`${agent.name} needs no credential`);
      tell("info", `${agent.name} is disconnected.`);
    },
    async checkEnvironments() {
      const { environments } = await server.call("environment/list", {}, "Checking environments");
      const { name, status, detail, needs } = await pick("Environments on this machine", environments.map((each) => ({
        value: each, name: each.name, icon: each.available ? "pass" : "circle-slash", description: each.status,
        detail: each.available ? each.detail : each.needs.map(({ what }) => what).join("; "),
      })));
      const lines = [detail, ...needs.map(({ what, install }) => `${what}\n${install}`)].filter(Boolean);
      await vscode.window.showInformationMessage(`${name}: ${status}`, { modal: true, detail: plain(lines.join("\n\n")) });
    },
  };
}
