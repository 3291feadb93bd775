// Turns a window of events into the rows of a conversation.
import { isPlan } from "../shell/live.js";
import { isFinal } from "../ui/status.js";

/**
 * @typedef {object} Item
 * @property {RunEvent} event
 * @property {EventOf<"tool_finished">} [result] Of a tool call.
 * @property {EventOf<"answered">} [answer] To a question.
 * @property {boolean} [unfinished] A call whose turn stopped, or whose result lies beyond the window. Or a question that
 * was left unanswered.
 * @property {boolean} [repeats] An ending whose text an earlier row has shown.
 * @property {number} [step] For a call, the reply that made it.
 * @property {boolean} [labelled] Whether the speaker changes here.
 * @property {string | null} [subject] The speaker's item, if a `for_each` started it.
 * @property {string[]} [unseen] For a notice about attachments, those that the agent was not shown.
 * @property {boolean} [undone] By a rewind.
 */

/**
 * The stretches that are undone. A rewind that was itself rewound counts no more.
 * @param {Map<number, number>} rewinds From a notice to its target.
 */
function undoneRanges(rewinds) {
  const ranges = [];
  let reach = Infinity;
  for (const [notice, target] of [...rewinds].sort(([a], [b]) => b - a)) {
    if (notice >= reach) continue;
    ranges.push([target, notice]);
    reach = target;
  }
  return ranges;
}

/**
 * Whether `event` is a rewind or the start of a fork. The ending that follows either only says the same again.
 * @param {RunEvent} [event]
 */
export const isCut = (event) => event?.type === "notice" && (event.rewound_to != null || event.forked_from != null);

/** The list of attachments with which a message or an answer may end. */
const ATTACHMENTS = /(?:^|\n\n)Attached:((?:\n- .+)+)$/;
/** How a notice names the attachments that the agent was shown. Any other wording tells of trouble. */
const SHOWN = /^The agent has been shown (.+)\.$/;

/** @param {string} text What the user has sent. */
export function splitAttachments(text) {
  const list = ATTACHMENTS.exec(text);
  return { words: text.slice(0, list?.index), paths: list?.[1].split("\n- ").slice(1) ?? [] };
}

/** @param {Iterable<string>} paths @param {string} notice */
function unseenAmong(paths, notice) {
  const shown = `, ${SHOWN.exec(notice)?.[1] ?? ""}, `;
  return [...paths].filter((path) => !shown.includes(`, ${path}, `));
}

/**
 * Events that only keep the books, or that another row tells of.
 * @param {Item} item
 * @param {RunEvent} [previous]
 */
function isSilent({ event, unseen }, previous) {
  switch (event.type) {
    case "run_started":
      return true;
    case "agent_started":
      return !event.task;
    case "agent_finished":
      return !event.instance;
    case "message":
      return !event.text.trim();
    case "task_update":
      return event.status === "claimed" && !event.board;
    case "notice":
      if (event.about === "attached") return SHOWN.test(event.text) && !unseen?.length;
      return (
        event.about === "resumed" &&
        (previous?.type === "answered" || (previous?.type === "run_finished" && previous.status === "waiting"))
      );
    case "run_finished":
      return event.status === "waiting" || isCut(previous);
    default:
      return false;
  }
}

/**
 * Whether a question is all that its call does.
 * @param {EventOf<"question">} question
 */
const standsForCall = (question) => !question.aside && (question.kind === "ask" || isPlan(question));

/**
 * Joins each call with its result, and each question with its answer.
 * @param {RunEvent[]} events
 * @param {boolean} live
 */
function pairUp(events, live) {
  /** @type {Item[]} */
  const items = [];
  /** @type {Map<string, Item>[]} */
  const [calls, questions] = [new Map(), new Map()];
  /**
   * The latest reply of each agent.
   * @type {Map<string, EventOf<"message">>}
   */
  const replies = new Map();
  /** Calls that asked the user and were answered, whose own rows would only say the same again. */
  const asked = new Set();
  /**
   * The attachments that no notice has told of yet.
   * @type {Set<string>}
   */
  const attached = new Set();
  let lastSaid = "";

  events.forEach((event, index) => {
    const who = event.instance ?? "";
    const call = "call" in event ? `${who} ${event.call}` : "";
    /** @type {Item} */
    const item = { event };
    if (event.type === "answered" || (event.type === "message" && event.role === "user")) {
      for (const path of splitAttachments(event.text ?? "").paths) attached.add(path);
    } else if (event.type === "notice" && event.about === "attached") {
      item.unseen = unseenAmong(attached, event.text);
      attached.clear();
    } else if (isCut(event)) {
      attached.clear();
    }
    if (event.type === "tool_started" && asked.has(call)) return;
    if (event.type === "tool_finished" && asked.delete(call) && event.ok) return;
    if (event.type === "tool_started") {
      calls.set(call, Object.assign(item, { step: replies.get(who)?.seq, unfinished: !live }));
    } else if (event.type === "tool_finished") {
      Object.assign(questions.get(call) ?? {}, { unfinished: true });
      Object.assign(calls.get(call) ?? item, { result: event, unfinished: false });
      if (calls.delete(call)) return;
    } else if (event.type === "question") {
      // One call can put several questions aside, so their answers name the event.
      questions.set(event.aside ? `#${event.seq}` : call, item);
    } else if (event.type === "answered") {
      const key = event.to ? `#${event.to}` : call;
      const question = Object.assign(questions.get(key) ?? item, { answer: event }).event;
      if (question.type === "question" && standsForCall(question)) asked.add(call);
      if (questions.delete(key)) return;
    } else if (event.type === "message" && event.role === "assistant") {
      replies.set(who, event);
      lastSaid = event.text.trim();
    } else if (event.type === "checkpoint" && event.kind === "report") {
      lastSaid = event.text.trim();
    } else if (event.type === "agent_finished" && event.result) {
      item.repeats = event.result.trim() === replies.get(who)?.text.trim();
    } else if (event.type === "run_finished") {
      item.repeats = event.result.trim() === lastSaid;
      if (isFinal(event.status)) for (const open of calls.values()) open.unfinished = true;
      if (event.status === "cancelled") for (const open of questions.values()) open.unfinished = true;
    }
    if (!isSilent(item, events[index - 1])) items.push(item);
  });
  return items;
}

/**
 * @param {RunEvent[]} events
 * @param {{rewinds: Map<number, number>, hidden: Set<number>, live: boolean, agents?: OutlineAgent[]}} state `live`: calls without a result are at work.
 */
export function toItems(events, { rewinds, hidden, live, agents }) {
  const items = pairUp(events, live).filter(({ event }) => !hidden.has(event.seq));
  const ranges = undoneRanges(rewinds);
  let speaker = "";
  for (const item of items) {
    const { event } = item;
    const instance = event.instance ?? "";
    const spoken =
      event.type === "message"
        ? event.role !== "user"
        : !["run_finished", "task_update", "notice"].includes(event.type) || !!instance;
    item.undone = ranges.some(([from, to]) => event.seq >= from && event.seq < to);
    item.labelled = spoken && instance !== speaker;
    if (item.labelled) item.subject = agents?.find((agent) => agent.instance === instance)?.item;
    speaker = instance;
  }
  return items;
}

/**
 * Changes whenever a row has to be drawn again.
 * @param {Item} item
 */
export const itemVersion = ({ result, answer, unfinished, repeats, step, labelled, subject, unseen, undone }) =>
  [result?.seq, answer?.seq, unfinished, repeats, step, labelled, subject, unseen, undone].join();
