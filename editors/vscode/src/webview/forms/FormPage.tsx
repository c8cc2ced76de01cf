import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { explain } from "../../failure";
import type { Form, FormField, FormParams } from "../../protocol";
import { oneLine } from "../../text";
import { call, usePush, useWork } from "../bridge";
import { Icon, Problem } from "../parts";
import { Groups } from "./Fields";

/** What holds a secret is no field of a form, but a command. */
const setUp = { connectAgent: "Connect Agent", addConnector: "Add Connector", addMcpServer: "Add MCP Server", importMcpServers: "Import MCP Servers" };

/** The global settings, or a session's. Each change is saved at once. */
export function FormPage(): VNode {
  const [shown, setShown] = useState<{ params: FormParams; form: Form }>();
  /** What is typed and not saved, also if the server refused it. */
  const [values, setValues] = useState<Record<string, string>>({});
  const [refusals, setRefusals] = useState<Record<string, string | undefined>>({});
  const [savedKey, setSavedKey] = useState<string>();
  const { error, run } = useWork();
  const load = async (params: FormParams) => setShown({ params, form: await call("form/get", params) });
  usePush("form", (params) => run(() => load(params)));
  if (!shown) return <Problem text={error} />;
  const { params, form } = shown;

  async function save({ key }: FormField, value: string): Promise<void> {
    let refusal: string | undefined;
    try {
      setShown({ params, form: await call("form/save", { ...params, values: { [key]: value } }) });
      setValues((all) => Object.fromEntries(Object.entries(all).filter(([other, typed]) => other !== key || typed !== value)));
    } catch (failure) {
      refusal = explain(failure);
    }
    setSavedKey(refusal ? undefined : key);
    setRefusals((all) => ({ ...all, [key]: refusal }));
  }

  return (
    <div class="form">
      <h1>{oneLine(form.title)}</h1>
      <p class="muted">
        {params.form === "session" ? "What this session got. Settings that can still change are saved at once." : "Changes are saved at once. New sessions start from these."}
      </p>
      <div class="buttons">
        {Object.entries(setUp).map(([name, title]) => (
          <button class="secondary" onClick={() => run(() => call("command", { name }).then(() => load(params)))}>{title}</button>
        ))}
      </div>
      <Problem text={error} />
      <Groups
        form={form} values={values} onCommit={(field, value) => void save(field, value)}
        onInput={({ key }, value) => {
          setSavedKey(undefined);
          setValues((all) => ({ ...all, [key]: value }));
        }}
        remark={({ key }) => (key === savedKey ? <div class="note" role="status"><Icon name="check" />Saved</div> : <Problem text={refusals[key]} />)}
      />
    </div>
  );
}
