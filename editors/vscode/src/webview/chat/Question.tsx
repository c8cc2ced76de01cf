import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Answer, Question, QuestionField, Session } from "../../protocol";
import { plain } from "../../text";
import { call, useWork } from "../bridge";
import { Problem } from "../parts";
import { Markdown } from "./Blocks";

/** An open question. A single choice is a row of buttons; anything else is a small form. */
export function QuestionCard({ question, session }: { question: Question; session: Session }): VNode {
  const { fields } = question;
  const [values, setValues] = useState<Record<string, string[]>>(() =>
    Object.fromEntries(fields.filter(({ type }) => type === "boolean").map(({ id }) => [id, ["false"]])));
  const { busy, error, run } = useWork();
  const answer = (reply: Omit<Answer, "questionId">) => run(() => call("question/answer", { sessionId: session.id, questionId: question.id, ...reply }));
  const single = fields.length === 1 && fields[0]?.type === "choice" ? fields[0] : undefined;
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    answer({ values: Object.fromEntries(Object.entries(values).filter(([, given]) => given.some(Boolean))) });
  };
  return (
    <form class="question" aria-label="Question" onSubmit={submit}>
      <strong>{plain(question.title)}</strong>
      {question.detail && <Markdown text={question.detail} session={session} />}
      {single?.description && <span class="muted">{plain(single.description)}</span>}
      {!single && fields.map((field) => <Input field={field} given={values[field.id] ?? []} set={(given) => setValues({ ...values, [field.id]: given })} />)}
      <Problem text={error} />
      <div class="buttons">
        {single?.options?.map(({ value, name, description }, index) => (
          <button type="button" class={index > 0 ? "secondary" : ""} title={description} disabled={busy} onClick={() => answer({ values: { [single.id]: [value] } })}>
            {plain(name)}
          </button>
        )) ?? <button disabled={busy}>Answer</button>}
        <button type="button" class="link" disabled={busy} onClick={() => answer({ decline: true })}>Decline</button>
      </div>
    </form>
  );
}

function Input({ field, given, set }: { field: QuestionField; given: string[]; set: (given: string[]) => void }): VNode {
  const [name, many] = [plain(field.label ?? field.id), field.type === "choices"];
  if (field.type === "boolean") {
    return <label><input type="checkbox" checked={given[0] === "true"} onChange={(event) => set([String(event.currentTarget.checked)])} />{name}</label>;
  }
  return (
    <fieldset>
      <legend>{name}</legend>
      {field.description && <span class="muted">{plain(field.description)}</span>}
      {field.options?.map(({ value, name: option, description }) => {
        const change = (on: boolean) => set([...(many ? given.filter((other) => other !== value) : []), ...(on ? [value] : [])]);
        return (
          <label>
            <input type={many ? "checkbox" : "radio"} name={field.id} checked={given.includes(value)} onChange={(event) => change(event.currentTarget.checked)} />
            <span>{plain(option)} <span class="muted">{plain(description ?? "")}</span></span>
          </label>
        );
      }) ?? <input aria-label={name} required={field.required} value={given[0] ?? ""} onInput={(event) => set([event.currentTarget.value])} />}
    </fieldset>
  );
}
