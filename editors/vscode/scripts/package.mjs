// Builds the .vsix for this system, or for VSIX_TARGET. Usage: node scripts/package.mjs OUTPUT PROGRAM...
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const [output, ...programs] = process.argv.slice(2).map((file) => path.resolve(file));
const root = path.dirname(import.meta.dirname);
process.chdir(root);

await rm("dist", { recursive: true, force: true });
await mkdir("dist/bin", { recursive: true });
const common = { absWorkingDir: root, bundle: true, minify: true, logLevel: "warning", metafile: true };
const [extension, page] = await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], outdir: "dist", platform: "node", target: "node20", external: ["vscode"] }),
  build({ ...common, entryPoints: ["src/webview/main.tsx"], outdir: "dist/page", target: "chrome130", loader: { ".ttf": "file" } }),
  ...programs.map((program) => copyFile(program, path.join("dist/bin", path.basename(program)))),
]);

// The bundled packages' licences ask to travel with them.
const inputs = Object.keys({ ...extension.metafile.inputs, ...page.metafile.inputs });
const packages = new Set(inputs.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
const licences = await Promise.all([...packages].sort().map(async (folder) => {
  const text = await Promise.any(["LICENSE", "LICENSE.txt", "License.txt", "LICENSE-MIT.txt"].map((name) => readFile(path.join(folder, name), "utf8")));
  return `${folder.split("node_modules/").at(-1)}\n\n${text}`;
}));
await writeFile("dist/licenses.txt", licences.join("\n\n"));

await createVSIX({
  cwd: root, packagePath: output, target: process.env.VSIX_TARGET ?? `${process.platform}-${process.arch}`,
  dependencies: false, allowMissingRepository: true, skipLicense: true,
});
