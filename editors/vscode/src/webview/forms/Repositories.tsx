import type { VNode } from "preact";
import type { RepositorySource } from "../../protocol";
import { call, type Work } from "../bridge";
import { Icon, IconButton } from "../parts";

export interface RepositoryRow extends RepositorySource {
  included: boolean;
}

export function sourcesOf(rows: RepositoryRow[]): RepositorySource[] {
  const given = (text?: string) => (text?.trim() ? text.trim() : undefined);
  return rows.filter(({ included, folder, url }) => included && given(folder ?? url))
    .map(({ folder, url, ref, name }) => ({ folder: given(folder), url: given(url), ref: given(ref), name: given(name) }));
}

interface Props {
  rows: RepositoryRow[];
  setRows: (change: (rows: RepositoryRow[]) => RepositoryRow[]) => void;
  run: Work["run"];
}

export function Repositories({ rows, setRows, run }: Props): VNode {
  const add = (source: RepositorySource) => setRows((all) => [...all, { ...source, included: true }]);
  return (
    <fieldset class="repositories">
      <legend>Repositories</legend>
      {rows.map((row, index) => {
        const set = (change: Partial<RepositoryRow>) => setRows((all) => all.map((each, at) => (at === index ? { ...each, ...change } : each)));
        const input = (key: "folder" | "url" | "ref" | "name", label: string, placeholder = label) => (
          <input class={key} aria-label={label} placeholder={placeholder} value={row[key] ?? ""} onInput={(event) => set({ [key]: event.currentTarget.value })} />
        );
        return (
          <div class="row">
            <input type="checkbox" aria-label="Include" checked={row.included} onChange={(event) => set({ included: event.currentTarget.checked })} />
            {row.url === undefined ? (
              <>
                {input("folder", "Folder", "A folder to copy")}
                <IconButton icon="folder-opened" label="Browse" onClick={() => run(async () => set({ folder: await call("browseFolder", {}) }))} />
              </>
            ) : <>{input("url", "Git URL", "A git URL to clone")}{input("ref", "Branch or tag")}</>}
            {input("name", "Name in the box", /([^/\\:]+?)(?:\.git)?[/\\]*$/.exec(row.folder ?? row.url ?? "")?.[1])}
            <IconButton icon="close" label="Remove" onClick={() => setRows((all) => all.filter((each) => each !== row))} />
          </div>
        );
      })}
      <div class="buttons">
        <button type="button" class="link" onClick={() => add({ folder: "" })}><Icon name="add" />Folder</button>
        <button type="button" class="link" onClick={() => add({ url: "" })}><Icon name="add" />Git URL</button>
      </div>
    </fieldset>
  );
}
