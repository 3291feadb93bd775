import { budgetFields, readChoices } from "../compose/choices.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";

/** @typedef {"interrupted" | "paused" | "budget_exhausted" | "cancelled"} Stop */

/**
 * The server words a stop for the terminal. Only for these does its text tell the cause.
 * @param {Status} status
 * @param {string | null} text
 */
export function stopCause(status, text) {
  if (!text || (status !== "paused" && status !== "budget_exhausted")) return null;
  const sentences = text.replace(/\.[ \n]+/g, ".\0").split("\0");
  const cause = sentences.filter((sentence) => !/\blonghaul [a-z]+|--set /.test(sentence)).join(" ");
  return h("p.muted.plain", cause || text);
}

/**
 * Why a run stands still, and the way on.
 * @param {RunModel} model
 * @param {Pick<Run, "status" | "result">} run
 * @param {() => Choices} choices
 */
export function stoppedCard(model, { status, result }, choices) {
  /** @param {object} [more] */
  const resume = (more) => post(`${model.base}/resume`, { ...choices(), ...more }).then(model.refresh);
  const label = t("stopped.resume");
  const raise = () =>
    formDialog(
      { title: t("stopped.raise"), submit: label, action: (values) => resume({ budget: readChoices(values).budget }) },
      stopCause(status, result),
      h("p.muted", t("stopped.raiseHint")),
      budgetFields(),
    );
  const dropLast = () =>
    formDialog(
      { title: t("stopped.dropLast"), submit: label, action: () => resume({ drop_last: 1 }) },
      h("p.muted", t("stopped.dropLastText")),
    );
  const actions =
    status === "budget_exhausted"
      ? button(t("stopped.raise"), raise, { kind: "primary" })
      : [
          button(label, resume, { kind: "primary", icon: "play" }),
          status === "paused" && button(t("stopped.dropLast"), dropLast, { kind: "quiet" }),
        ];
  const title = t(`stopped.${/** @type {Stop} */ (status)}`);
  return h(
    "div.card.stack.stopped",
    { "data-errors": true },
    h("header", icon("pause"), h("h3", title)),
    stopCause(status, result),
    h("footer.actions", actions),
  );
}
