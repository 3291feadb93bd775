import { h } from "../lib/dom.js";
import { runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";

/** @type {Record<Status | TaskStatus, string>} */
const TONES = {
  running: "busy",
  claimed: "busy",
  completed: "good",
  done: "good",
  failed: "bad",
  gave_up: "bad",
  waiting: "warn",
  budget_exhausted: "warn",
  interrupted: "warn",
  paused: "idle",
  cancelled: "idle",
  open: "idle",
  skipped: "idle",
};

/** @param {Status | TaskStatus} status */
export const toneClass = (status) => `tone-${TONES[status]}`;

/** @param {Status | TaskStatus} status */
export const statusName = (status) => t(`status.${status}`);

/** @param {Status | TaskStatus} status */
export const statusDot = (status) =>
  h("span.dot", { class: toneClass(status), role: "img", "aria-label": statusName(status), title: statusName(status) });

/** @param {string} text @param {string} [tone] @param {string} [title] */
export const badge = (text, tone = "idle", title) => h("span.badge", { class: `tone-${tone}`, title }, text);

/** @param {Status | TaskStatus} status */
export const statusBadge = (status) => badge(statusName(status), TONES[status]);

/**
 * A run that is still `running` can wait for an answer too, while its other agents work.
 * @param {Run} run
 * @returns {Status}
 */
export const shownStatus = (run) => (run.status === "running" && run.questions ? "waiting" : run.status);

/** @param {Status} status */
export const isFinal = (status) => status === "completed" || status === "failed" || status === "gave_up";

/** @param {Status} status */
export const isResumable = (status) => !isFinal(status) && status !== "running" && status !== "waiting";

/**
 * What a list shows of a run. It leaves out the figures, which would redraw the row at every step.
 * @param {Run} run
 */
export function glance(run) {
  return {
    id: run.id,
    task: runTitle(run.task),
    status: shownStatus(run),
    scripted: run.model.startsWith("script:"),
    degraded: run.degraded,
  };
}

/** @param {{scripted?: boolean, degraded: boolean}} run */
export function runMarks(run) {
  return [
    run.scripted && badge(t("mark.scripted"), "idle", t("mark.scriptedHint")),
    run.degraded && badge(t("mark.degraded"), "warn", t("mark.degradedHint")),
  ];
}
