import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { createMessageConnection, type MessageConnection } from "vscode-jsonrpc/node";
import { explain, Failure } from "../failure";

/** A failure that another start would only repeat. */
export class SetupFailure extends Failure {}

export const setupHint = "Install the .vsix that `make vsix` builds for this system, or set berth.serverPath to a matching berth program.";

export interface ServerProcess {
  program: string;
  connection: MessageConnection;
  /** Says how it ended. */
  ended: Promise<string>;
  /** Closes its input, upon which it hands accepted work to the boxes and exits. */
  stop(): void;
}

/** The WSL distribution in which to run the server, or "". In a remote window the extension is in Linux already. */
export function wslDistribution(): string {
  return process.platform === "win32" ? vscode.workspace.getConfiguration("berth").get("wslDistribution", "").trim() : "";
}

function commandInWsl(distribution: string): [string, string[]] {
  const program = vscode.workspace.getConfiguration("berth").get("serverPath", "").trim().replace(/^~\//, "./") || "berth";
  // No profile is read, since whatever it printed would break the protocol.
  const script = 'PATH="$HOME/.local/bin:$PATH"; exec "$0" serve';
  return ["wsl.exe", ["--distribution", distribution, "--cd", "~", "--exec", "/bin/sh", "-c", script, program]];
}

function findProgram(extensionPath: string): string {
  // The setting's scope is "machine", so no workspace can choose what runs.
  const chosen = vscode.workspace.getConfiguration("berth").get("serverPath", "").trim().replace(/^~(?=[/\\])/, homedir);
  if (chosen) return chosen;
  const bundled = path.join(extensionPath, "dist", "bin", process.platform === "win32" ? "berth.exe" : "berth");
  return existsSync(bundled) ? bundled : "berth";
}

export async function startProcess(extensionPath: string, log: vscode.OutputChannel): Promise<ServerProcess> {
  const distribution = wslDistribution();
  const [program, args] = distribution ? commandInWsl(distribution) : [findProgram(extensionPath), ["serve"]];
  // Not in the workspace, where a relative path could name a program of the repository's.
  const child = spawn(program, args, { cwd: homedir(), windowsHide: true });
  try {
    await once(child, "spawn");
  } catch (error) {
    throw new SetupFailure(`Berth cannot run ${program} (${explain(error)})`, { kind: "failed", hint: setupHint });
  }
  log.appendLine(`Started ${program} ${args.join(" ")} as process ${child.pid}.`);
  child.stderr.setEncoding("utf8").on("data", (text: string) => log.append(text));
  child.stdin.on("error", (error) => log.appendLine(`Writing to the server: ${error.message}`));
  const connection = createMessageConnection(child.stdout, child.stdin);
  const ended = new Promise<string>((resolve) => {
    child.once("exit", (status, signal) => {
      connection.dispose(); // fails the pending requests
      resolve(signal ?? `exit status ${status}`);
    });
  });
  return { program, connection, ended, stop: () => child.stdin.end() };
}
