import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { cancelled, Failure } from "../failure";
import type { MCPImported } from "../protocol";
import { localFolders, type Server } from "../server/server";
import { count, listed } from "../text";
import { ask, type Commands, confirm, type Option, pick, tell } from "../ui";

const inProject = [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];
const inHome = [".claude.json", ".cursor/mcp.json", ".gemini/settings.json"];

export function mcpCommands(server: Server): Commands {
  return {
    async addMcpServer() {
      const name = await ask("A name for the MCP server: letters, digits, - and _");
      const target = await ask("Its URL, or the command that starts it in the box");
      const [command, ...args] = [...target.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);
      const settings = /^https?:\/\//i.test(target)
        ? { url: target, headers: await askPairs("header", "The gate adds it, so the box never sees it.") }
        : { command, args, env: await askPairs("variable", "The server runs in the box, where the agent can read it.") };
      await announce({ servers: [await server.call("mcp/add", { name, ...settings })], skipped: [] });
    },
    async importMcpServers(uri?: unknown) {
      const text = await (uri instanceof vscode.Uri ? read(uri) : (await pickSource())());
      const replace = (await server.call("mcp/list", {})).servers.length > 0 && await pick("If a name is taken already", [
        { value: false, name: "Keep the One That I Have" }, { value: true, name: "Replace It" },
      ]);
      await announce(await server.call("mcp/import", { text, replace }));
    },
    async removeMcpServer() {
      const { servers } = await server.call("mcp/list", {});
      const name = await pick("Remove which MCP server?", servers.map((each) => ({
        value: each.name, name: each.name, description: each.url ?? each.command, detail: each.warnings.join(" "),
      })), "there is no MCP server");
      await confirm(`Remove the MCP server ${name}?`, "Its secrets are forgotten, and running sessions lose it at once.", "Remove");
      await server.call("mcp/remove", { name });
      tell("info", `The MCP server ${name} is removed.`);
    },
  };
}

async function askPairs(what: string, remark: string): Promise<Record<string, string>> {
  const pairs: Record<string, string> = {};
  for (;;) {
    const name = await ask(`The name of a ${what} to add. Leave it empty to finish.`, { optional: true });
    if (!name) return pairs;
    pairs[name] = await ask(`The value of ${name}. ${remark}`, { password: true });
  }
}

async function read(uri: vscode.Uri): Promise<string> {
  return (await vscode.workspace.openTextDocument(uri)).getText();
}

function pickSource(): Promise<() => Thenable<string>> {
  const known = [...localFolders().flatMap((folder) => inProject.map((name) => path.join(folder, name))), ...inHome.map((name) => path.join(homedir(), name))];
  const browse = async () => read((await vscode.window.showOpenDialog({ title: "Import MCP servers" }))?.[0] ?? cancelled());
  const found = known.filter((file) => existsSync(file)).map((file): Option<() => Thenable<string>> => ({
    value: () => read(vscode.Uri.file(file)), name: vscode.workspace.asRelativePath(file), icon: "json",
  }));
  return pick("Import MCP servers from where?", [
    ...found, { value: browse, name: "Another File", icon: "folder-opened" }, { value: () => vscode.env.clipboard.readText(), name: "The Clipboard", icon: "clippy" },
  ]);
}

async function announce({ servers, skipped }: MCPImported): Promise<void> {
  if (servers.length + skipped.length === 0) throw new Failure("it holds no MCP server");
  const added = `Added ${count(servers.length, "MCP server")}${servers.length > 0 ? `: ${servers.map(({ name }) => name).join(", ")}` : ""}.`;
  const remarks = [
    ...servers.flatMap(({ name, enabled, warnings }) => warnings.map((warning) => `${name}${enabled ? "" : " (off)"}: ${warning}`)),
    ...skipped.map(({ name, reason }) => `${name} (skipped): ${reason}`),
  ];
  if (remarks.length === 0) return tell("info", `${added} Session Settings switches each on or off.`, { Settings: ["berth.settings"] });
  await confirm(added, listed(remarks, 20, 400), "Open Settings");
  await vscode.commands.executeCommand("berth.settings");
}
