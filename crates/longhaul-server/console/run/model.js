import { get, getAll, hasStatus, path } from "../lib/api.js";
import { poll } from "../lib/poll.js";
import { store } from "../lib/store.js";
import { isResumable } from "../ui/status.js";
import { isCut } from "./items.js";

/**
 * What the views of one run share, kept fresh by polling.
 * @param {Run} first
 * @param {AbortSignal} signal
 */
export function runModel(first, signal) {
  const base = path`/runs/${first.id}`;
  const run = store(first);
  const outline = store(/** @type {Outline | null} */ (null));
  const questions = store(/** @type {Question[]} */ ([]));
  const stop = store(/** @type {Stop | null} */ (null));
  const options = store(/** @type {RunOptions | null} */ (null));
  const deleted = store(false);
  let outlined = "";

  async function loadRun() {
    const fresh = await fetchRun(first.id);
    if (!fresh) return deleted.set(true);
    // Whoever stopped a run has dealt with its questions. They are put again if it is resumed.
    const isAsking = fresh.questions > 0 && fresh.status !== "cancelled";
    const open = isAsking ? await getAll(`${base}/questions`) : [];
    const isKnown = stop.get()?.seq === fresh.last_seq && stop.get()?.status === fresh.status;
    if (!isKnown) stop.set(await loadStop(base, fresh));
    questions.set(open);
    // While a run works, the outline keeps its own pace.
    const changed = fresh.status !== "running" || run.get().status !== "running";
    // A step can change the options too, as when a plan is approved.
    if (fresh.last_seq !== run.get().last_seq) refreshOptions();
    run.set(fresh);
    if (changed) refreshOutline();
  }

  // Polled apart from the run, because it can be slow and nothing else should wait for it.
  async function loadOutline() {
    const version = `${run.get().last_seq} ${run.get().status}`;
    if (version === outlined) return;
    outline.set(await get(`${base}/outline`));
    outlined = version;
  }

  async function loadOptions() {
    options.set(await get(`${base}/options`));
  }

  const refresh = poll(loadRun, { every: 2000, signal });
  const refreshOutline = poll(loadOutline, { every: 1500, signal });
  const refreshOptions = poll(loadOptions, { every: 10_000, signal });
  const { id, workspace } = first;
  return { id, workspace, base, run, outline, questions, stop, options, deleted, refresh, refreshOptions };
}

/**
 * Why a run stands still, or `null` if there is nothing to resume. Its summary has only the start of that.
 * @param {string} base
 * @param {Run} run
 * @returns {Promise<Stop | null>}
 */
async function loadStop(base, { status, last_seq }) {
  if (!isResumable(status)) return null;
  const [previous, last] = await loadEvents({ base }, Math.max(0, last_seq - 2), last_seq);
  const ending = last?.type === "run_finished" ? last : undefined;
  return {
    seq: last_seq,
    status: /** @type {Stop["status"]} */ (status),
    text: ending?.result ?? null,
    budget: ending?.spent_budget,
    isCutShort: !!ending && isCut(previous),
  };
}

/**
 * `null` if there is no such run.
 * @param {string} id
 * @returns {Promise<Run | null>}
 */
export async function fetchRun(id) {
  try {
    return await get(path`/runs/${id}`);
  } catch (error) {
    if (hasStatus(error, 404)) return null;
    throw error;
  }
}

/**
 * The events after `after`, up to and with `upTo`.
 * @param {{base: string}} model
 * @param {number} after
 * @param {number} upTo
 */
export async function loadEvents({ base }, after, upTo) {
  /** @type {RunEvent[]} */
  const events = [];
  // The server may cut a page of large events short.
  while (after < upTo) {
    /** @type {Page<RunEvent>} */
    const { items } = await get(`${base}/history`, { after, limit: upTo - after, html: true });
    if (!items.length) break;
    events.push(...items);
    after = items[items.length - 1].seq;
  }
  return events;
}
