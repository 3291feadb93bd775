// The lists that every page shares, kept fresh by polling: runs also start in terminals and on schedules.
import { get, getAll, path, postOnce } from "../lib/api.js";
import { oneLine, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { notify } from "../lib/notify.js";
import { poll } from "../lib/poll.js";
import { go, runHref } from "../lib/router.js";
import { store } from "../lib/store.js";
import { statusName } from "../ui/status.js";

/** Newest first; `null` until they have loaded. */
export const runs = store(/** @type {Page<Run> | null} */ (null));
export const inbox = store(/** @type {Question[] | null} */ (null));

/** At one time. */
const MAX_NOTIFICATIONS = 3;
/** A question has its own notification, and whoever stopped a run knows that. */
const UNANNOUNCED = ["running", "waiting", "cancelled"];

/** @type {(() => Promise<void>)[]} */
let refreshers = [];
export const refreshLive = () => Promise.all(refreshers.map((refresh) => refresh()));

/** @param {string} id */
export const knownRun = (id) => runs.get()?.items.find((run) => run.id === id);

/**
 * For a run that may be older than the loaded history.
 * @param {string} id
 * @returns {Promise<Run>}
 */
export const findRun = async (id) => knownRun(id) ?? get(path`/runs/${id}`);

let justStarted = "";

/**
 * Whether this page has only now started the run. It says so once.
 * @param {string} id
 */
export function claimStart(id) {
  const is = justStarted === id;
  justStarted = "";
  return is;
}

/**
 * Posts a request that makes a run, and opens that.
 * @param {string} route
 * @param {object} body
 */
export async function startRun(route, body) {
  /** @type {{run_id: string}} */
  const started = await postOnce(route, body);
  justStarted = started.run_id;
  refreshLive();
  go(runHref(started.run_id));
}

/** @param {Question} question */
export const questionKey = ({ event }) => `${event.run}:${event.seq}`;

/** @param {EventOf<"question">} event */
export const isPlan = ({ tool }) => tool === "propose_plan";

/** @param {EventOf<"question">} event */
export const questionTitle = (event) => t(`question.${isPlan(event) ? "plan" : event.kind}`);

/**
 * Only the first page is polled. Older pages that the user asked for stay behind it.
 * @param {Page<Run>} first
 * @returns {Page<Run>}
 */
function withOlder(first) {
  const { items, next } = runs.get() ?? first;
  const joint = items.findIndex((run) => run.id === first.items.at(-1)?.id);
  if (!first.next || joint < 0) return first;
  const fresh = new Set(first.items.map((run) => run.id));
  return { items: [...first.items, ...items.slice(joint + 1).filter((run) => !fresh.has(run.id))], next };
}

export async function loadOlderRuns() {
  /** @type {Page<Run>} */
  const page = await get("/runs", { cursor: runs.get()?.next });
  runs.set({
    items: [...(runs.get()?.items ?? []), ...page.items.filter((run) => !knownRun(run.id))],
    next: page.next,
  });
}

/** @param {string} id */
export function dropRun(id) {
  const page = runs.get();
  if (page) runs.set({ ...page, items: page.items.filter((run) => run.id !== id) });
}

/** @param {Question[]} questions */
function announceQuestions(questions) {
  const before = inbox.get();
  if (!before || document.hasFocus()) return;
  const known = new Set(before.map(questionKey));
  for (const question of questions
    .filter((question) => !known.has(questionKey(question)))
    .slice(0, MAX_NOTIFICATIONS)) {
    const { event, task } = question;
    notify({
      title: questionTitle(event),
      body: oneLine(runTitle(task)),
      tag: questionKey(question),
      href: runHref(event.run),
    });
  }
}

/**
 * Tells of the runs that have ended or paused since they were last listed.
 * @param {Run[]} fresh
 */
function announceEndings(fresh) {
  if (!runs.get() || document.hasFocus()) return;
  const newest = runs.get()?.items[0]?.started ?? "";
  /** @param {Run} run */
  function isNews(run) {
    const before = knownRun(run.id);
    // An old run can come into the list when another is deleted.
    if (!before) return run.started > newest;
    return before.status !== run.status || before.steps !== run.steps;
  }
  const ended = fresh.filter((run) => !UNANNOUNCED.includes(run.status) && isNews(run));
  for (const { id, task, status, last_seq } of ended.slice(0, MAX_NOTIFICATIONS))
    notify({ title: statusName(status), body: oneLine(runTitle(task)), tag: `${id}:${last_seq}`, href: runHref(id) });
}

/** @param {AbortSignal} signal */
export function startLive(signal) {
  runs.set(null);
  inbox.set(null);
  async function loadRuns() {
    /** @type {Page<Run>} */
    const first = await get("/runs");
    if (signal.aborted) return;
    announceEndings(first.items);
    runs.set(withOlder(first));
  }
  async function loadInbox() {
    /** @type {Question[]} */
    const questions = await getAll("/inbox");
    if (signal.aborted) return;
    announceQuestions(questions);
    inbox.set(questions);
  }
  // They go on in the background, which is when a notification matters.
  const pace = { every: 2000, hiddenEvery: 5000, signal };
  refreshers = [poll(loadRuns, pace), poll(loadInbox, pace)];
}
