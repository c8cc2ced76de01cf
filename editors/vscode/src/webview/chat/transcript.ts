import type { Event, PlanStep, Question, Usage } from "../../protocol";

/** One block of the chat: an event, with the later ones that continue it folded in. A changed block is a new object. */
export type Block = Event;

/** A reply is drawn anew with each piece, so a very long one continues in a new block. */
const longestBlock = 50_000;
/** While the user reads the end, older events are let go. They can be paged in again. */
const keptEvents = 3000;

/** The part of a transcript that the chat holds: a run of events that reaches to the end. */
export class Transcript {
  /** A block that has moved leaves a hole. */
  blocks: (Block | undefined)[] = [];
  plan: PlanStep[] = [];
  usage: Usage = {};
  /** The turns that a rewind took out of the conversation. A rewind comes after them, so the end of a transcript is enough to know. */
  readonly abandoned = new Set<string | undefined>();
  private events: Event[] = [];
  private readonly toolBlocks = new Map<string, number>();
  private readonly runBlocks = new Map<string, number>();
  private readonly questions = new Map<string, Question>();

  constructor(readonly sessionId: string) {}

  get firstSeq(): number {
    return this.events[0]?.seq ?? 1;
  }

  append(events: Event[]): void {
    for (const event of events) {
      this.events.push(event);
      this.fold(event);
    }
  }

  /** Takes a page only if it ends just before what is held. */
  prepend(page: Event[]): void {
    if (page.at(-1)?.seq === this.firstSeq - 1) this.replace([...page, ...this.events]);
  }

  trim(): void {
    if (this.events.length > 2 * keptEvents) this.replace(this.events.slice(-keptEvents));
  }

  private replace(events: Event[]): void {
    this.events = [];
    this.blocks = [];
    this.toolBlocks.clear();
    this.runBlocks.clear();
    this.abandoned.clear();
    this.append(events);
  }

  private fold(event: Event): void {
    const { blocks } = this;
    const last = blocks.at(-1);
    for (const turnId of event.rewind?.abandoned ?? []) this.abandoned.add(turnId);
    for (const turnId of event.rewind?.restored ?? []) this.abandoned.delete(turnId);
    if (event.kind === "plan") {
      this.plan = event.plan ?? [];
    } else if (event.kind === "usage") {
      this.usage = { ...this.usage, ...event.usage };
    } else if (event.kind === "question" && event.question) {
      this.questions.set(event.question.id, event.question);
    } else if (event.kind === "answer" && event.answer) {
      blocks.push({ ...event, question: this.questions.get(event.answer.questionId) });
    } else if (event.kind === "tool" && event.tool) {
      const key = `${event.turnId} ${event.tool.id}`;
      const index = this.toolBlocks.get(key) ?? blocks.length;
      this.toolBlocks.set(key, index);
      blocks[index] = { ...event, seq: blocks[index]?.seq ?? event.seq, tool: { ...blocks[index]?.tool, ...event.tool } };
    } else if (event.kind === "qa" && event.qa) {
      // A run moves to the end with each report, so that it is in view while it is live and its verdict closes the turn.
      const earlier = this.runBlocks.get(event.qa.id);
      const seq = earlier === undefined ? undefined : blocks[earlier]?.seq;
      if (earlier !== undefined) blocks[earlier] = undefined;
      this.runBlocks.set(event.qa.id, blocks.length);
      blocks.push({ ...event, seq: seq ?? event.seq });
    } else if (last && continues(last, event)) {
      blocks[blocks.length - 1] = { ...last, text: (last.text ?? "") + (event.text ?? "") };
    } else {
      blocks.push(event);
    }
  }
}

function continues(block: Block, event: Event): boolean {
  const { text = "" } = block;
  const full = text.length > longestBlock && (text.endsWith("\n") || text.length > 4 * longestBlock);
  return (event.kind === "text" || event.kind === "thought") && block.kind === event.kind && block.turnId === event.turnId && !full;
}
