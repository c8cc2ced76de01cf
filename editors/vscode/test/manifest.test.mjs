// code-server accepts proposed contributions that desktop VS Code refuses, so the manifest is checked on its own.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

const root = path.dirname(import.meta.dirname);
const read = (file) => fs.readFileSync(path.join(root, file), "utf8");
const manifest = JSON.parse(read("package.json"));
const { commands, menus, configuration } = manifest.contributes;
const source = fs.readdirSync(path.join(root, "src"), { recursive: true }).filter((file) => /\.tsx?$/.test(file)).map((file) => read(`src/${file}`)).join("\n");

test("only stable contributions are used", () => {
  const stableMenus = [
    "commandPalette", "view/title", "view/item/context", "editor/title", "editor/context", "explorer/context", "scm/title",
    "scm/resourceGroup/context", "scm/resourceState/context", "comments/commentThread/context", "comments/commentThread/title",
  ];
  assert.deepEqual(Object.keys(menus).filter((menu) => !stableMenus.includes(menu)), []);
  assert.equal(manifest.enabledApiProposals, undefined);
  assert.equal(manifest.engines.vscode, `^${manifest.devDependencies["@types/vscode"].replace(/\d+$/, "0")}`);
});

test("every command is in the palette under Berth, and has a handler", () => {
  for (const { command, category } of commands) {
    assert.equal(category, "Berth", command);
    assert.match(source, new RegExp(`^ +(async )?${command.replace("berth.", "")}[:(]`, "m"), `${command} has no handler`);
  }
  assert.deepEqual(menus.commandPalette.filter(({ when }) => when === "false"), []);
  const declared = commands.map(({ command }) => command);
  for (const [, used] of JSON.stringify(manifest).matchAll(/command(?::|":")(berth\.\w+)/g)) assert(declared.includes(used), used);
});

test("a workspace can set nothing", () => {
  for (const [key, { scope }] of Object.entries(configuration.properties)) assert.equal(scope, "machine", key);
});
