import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compact, dotted, duration, money, totalTokens } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { ignoreApiError } from "../lib/poll.js";
import { eventHref, runHref } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { fold } from "../ui/layout.js";
import { statusName } from "../ui/status.js";

const MOST_ROWS = 6;

/** @typedef {{subject: string, note?: Child, seq?: number, mono?: boolean}} Row */

/** @param {string} tone @param {string} text */
const toned = (tone, text) => h("span", { class: tone }, text);

/** @param {LineCounts} lines */
const counts = ({ added, removed }) => h("span.line-counts", toned("good", `+${added}`), toned("bad", `−${removed}`));

/** @param {ChangedFile} file @returns {Row} */
function fileRow({ path, change, lines, during_job, is_uncertain, seq }) {
  const doubt = during_job ? t("receipt.duringJob") : is_uncertain && t("receipt.uncertain");
  const remarks = dotted(t(`change.${change}`), !lines && t("receipt.noLines"), doubt);
  return { subject: path, note: [toned("muted", remarks), lines && counts(lines)], seq, mono: true };
}

/** @param {CheckResult} check */
const hasFailed = ({ status }) => status === "failed" || status === "line_failed" || status === "unfinished";

/** @param {CheckResult} check */
const isSound = (check) => check.status === "passed" && check.files_changed_after === false;

/** @param {CheckResult} check */
function changesAfter({ files_changed_after, first_change_after }) {
  if (first_change_after) return t("receipt.changedAfter", { path: first_change_after.path });
  return t(files_changed_after === false ? "receipt.unchangedAfter" : "receipt.unknownAfter");
}

/** @param {CheckResult} check @returns {Row} */
function checkRow(check) {
  const { command, worktree, is_until, status, exit_code, seq } = check;
  const hasCode = exit_code !== null && status !== "hidden";
  const note = dotted(t(`receipt.check.${status}`, { code: String(exit_code) }), hasCode && changesAfter(check));
  const tone = hasFailed(check) ? "bad" : isSound(check) ? "good" : "warn";
  return { subject: dotted(is_until && "until", worktree, command), note: toned(tone, note), seq, mono: true };
}

/** @param {Refusal} refusal @returns {Row} */
function refusalRow({ tool, subject, by, times, seq }) {
  const note = dotted(t(`receipt.by.${by}`), times > 1 && t("receipt.times", { count: times }));
  return { subject: `${tool} ${subject}`, note: toned("warn", note), seq, mono: true };
}

/** @param {Goal} goal */
function goalVerdict({ audit, points, files_changed_after }) {
  if (!audit) return toned("warn", t("receipt.notAudited"));
  const met = points.filter((point) => point.met).length;
  const score = t("receipt.points", { met, count: points.length });
  const tone = met < points.length ? "bad" : files_changed_after ? "warn" : "good";
  return toned(tone, dotted(score, files_changed_after && t("receipt.changedSince")));
}

/** @param {Goal | null} goal @returns {Row[]} */
function goalRows(goal) {
  if (!goal) return [];
  const seq = goal.audit ?? undefined;
  const unmet = goal.points.filter((point) => !point.met);
  const note = () => toned("bad", t("receipt.unmet"));
  return [
    { subject: goal.text, note: goalVerdict(goal), seq },
    ...unmet.map(({ text, evidence }) => ({ subject: dotted(text, evidence), note: note(), seq })),
  ];
}

/** @param {Receipt} receipt @returns {[string, Row[], number?][]} Each label with its rows, and how many are omitted. */
function sections(receipt) {
  const { request, latest_request, files, unknown_changes, omitted, usage, seq } = receipt;
  /** @param {UserRequest | null} message @returns {Row[]} */
  const said = (message) => (message ? [{ subject: message.text, seq: message.seq }] : []);
  const unseen = unknown_changes ? [{ subject: t("receipt.unknownChanges"), seq: unknown_changes }] : [];
  const checks = receipt.checks.toReversed().toSorted((a, b) => Number(hasFailed(b)) - Number(hasFailed(a)));
  const todos = receipt.left_undone.map(({ agent, text, seq }) => ({ subject: dotted(agent, text), seq }));
  const spent = dotted(
    duration(receipt.elapsed_ms),
    money(usage.cost),
    t("run.steps", { count: receipt.steps }),
    t("receipt.tokens", { tokens: compact(totalTokens(usage)) }),
  );
  return [
    [t("receipt.request"), said(request)],
    [t("receipt.latest"), said(latest_request)],
    [t("receipt.outcome"), [{ subject: statusName(receipt.status), seq }]],
    [t("receipt.goal"), goalRows(receipt.goal)],
    [t("receipt.changed"), [...unseen, ...files.filter((file) => !file.is_test).map(fileRow)]],
    [t("receipt.tests"), files.filter((file) => file.is_test).map(fileRow)],
    [t("receipt.checks"), checks.length ? checks.map(checkRow) : [{ subject: t("receipt.noChecks") }], omitted.checks],
    [t("receipt.todos"), todos, omitted.left_undone],
    [t("receipt.unanswered"), receipt.questions.map(({ text, seq }) => ({ subject: text, seq }))],
    [t("receipt.refused"), receipt.refusals.toReversed().map(refusalRow), omitted.refusals],
    [t("receipt.hosts"), receipt.hosts.map(({ name, seq }) => ({ subject: name, seq, mono: true }))],
    [t("receipt.took"), [{ subject: spent, seq }]],
  ];
}

/** @param {string} run @param {Row} row */
function drawRow(run, { subject, note, seq, mono }) {
  return h(
    "dd",
    h("span.clip.grow", { class: mono ? "mono" : null, title: subject }, subject),
    note,
    seq ? h("a", { href: eventHref(run, seq), "aria-label": t("receipt.event", { seq }) }, `#${seq}`) : null,
  );
}

/** @param {Receipt} receipt */
function body(receipt) {
  const parts = sections(receipt).map(([label, rows, omitted = 0]) => {
    const more = omitted + Math.max(0, rows.length - MOST_ROWS);
    const shown = rows.slice(0, MOST_ROWS).map((row) => drawRow(receipt.run, row));
    return rows.length > 0 && [h("dt", label), shown, more > 0 && h("dd.muted", t("receipt.more", { count: more }))];
  });
  const diff = h("a", { href: runHref(receipt.run, "changes") }, t("receipt.diff"));
  return [h("dl", parts), receipt.files.length > 0 && diff];
}

/** What stays in view when the receipt is folded. @param {Receipt} receipt */
function gist({ goal, files, more_files, checks, left_undone }) {
  const failed = checks.filter(hasFailed).length;
  const doubtful = checks.filter((check) => !hasFailed(check) && !isSound(check)).length;
  return [
    h("strong", t("receipt.title")),
    goal && goalVerdict(goal),
    files.length > 0 && h("span", t(more_files ? "receipt.manyFiles" : "receipt.files", { count: files.length })),
    failed > 0 && toned("bad", t("receipt.failedChecks", { count: failed })),
    doubtful > 0 && toned("warn", t("receipt.doubtfulChecks", { count: doubtful })),
    left_undone.length > 0 && toned("warn", t("receipt.openTodos", { count: left_undone.length })),
  ];
}

/** @param {Receipt} receipt */
function draw(receipt) {
  // On a small screen it would leave the conversation no room.
  const open = personal.get("receipt", matchMedia("(min-width: 761px) and (min-height: 600px)").matches);
  /** @param {boolean} isOpen */
  const onToggle = (isOpen) => personal.set("receipt", isOpen);
  return h(
    "section.receipt",
    { "aria-label": t("receipt.title") },
    fold(gist(receipt), () => body(receipt), { open, onToggle }),
  );
}

/** @param {Receipt} receipt */
function hasContent({ goal, files, unknown_changes, checks, left_undone, refusals, hosts }) {
  const lists = [files, checks, left_undone, refusals, hosts];
  return goal !== null || unknown_changes !== null || lists.some((list) => list.length > 0);
}

/**
 * What a run has done, above its conversation. It is shown once the run has stopped, unless a question has
 * stopped it in the middle of its work.
 * @param {RunModel} model
 * @param {AbortSignal} signal
 */
export function receiptCard(model, signal) {
  const element = h("div.contents");
  const show = keyedSlot(element, draw);
  let wanted = "";

  async function load() {
    const { status, last_seq } = model.run.get();
    const isHeldUp = status === "waiting" && !model.questions.get().some(({ event }) => event.aside);
    const version = `${last_seq} ${status} ${isHeldUp}`;
    if (version === wanted) return;
    wanted = version;
    if (status === "running" || isHeldUp) return show(null);

    /** @type {Receipt | undefined} */
    const receipt = await get(`${model.base}/receipt`).catch(ignoreApiError);
    if (version !== wanted || signal.aborted) return;
    // The next poll of the run asks again.
    if (!receipt) wanted = "";
    show(receipt && hasContent(receipt) ? receipt : null);
  }
  model.run.watch(() => void load(), signal);
  model.questions.watch(() => void load(), signal);
  return element;
}
