import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { poll } from "../lib/poll.js";
import { isOverBudget } from "../lib/session.js";
import { button, linkButton } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { budgetDialog, optionsDialog } from "./options.js";

/** @typedef {(body?: object) => Promise<unknown>} Resume */

/**
 * Only for these does the text tell more than the status.
 * @param {Status} status
 * @param {string | null} text
 */
export function stopCause(status, text) {
  if (!text || (status !== "paused" && status !== "budget_exhausted")) return null;
  return h("p.muted.plain", text);
}

/** @param {string} title @param {Child} text @param {Child} actions */
const card = (title, text, actions) =>
  h(
    "div.card.stack.stopped",
    { "data-errors": true },
    h("header", icon("pause"), h("h3", title)),
    text,
    h("footer.actions", actions),
  );

/** @param {Resume} resume */
const resumeButton = (resume) => button(t("stopped.resume"), resume, { kind: "primary", icon: "play" });

/**
 * Nothing that a member does lifts the admin's budget, so resuming is offered only once that has room.
 * @param {Child} cause
 * @param {Resume} resume
 * @param {AbortSignal} signal
 */
function accountCard(cause, resume, signal) {
  const element = h("div");
  const show = keyedSlot(element, (/** @type {boolean} */ isOver) =>
    isOver
      ? card(
          t("stopped.monthly"),
          h("p.muted", t("stopped.monthlyText")),
          linkButton(t("stopped.spending"), "#/settings/account"),
        )
      : card(t("stopped.account"), [cause, h("p.muted", t("stopped.accountText"))], resumeButton(resume)),
  );
  async function check() {
    /** @type {Session} */
    const { user } = await get("/session");
    if (user) show(isOverBudget(user));
  }
  poll(check, { every: 2000, signal });
  return element;
}

/** @param {Resume} resume */
function dropLastButton(resume) {
  const title = t("stopped.dropLast");
  const confirm = () =>
    formDialog(
      { title, submit: t("stopped.resume"), action: () => resume({ drop_last: 1 }) },
      h("p.muted", t("stopped.dropLastText")),
    );
  return button(title, confirm, { kind: "quiet" });
}

/**
 * Why a run stands still, and the way on.
 * @param {RunModel} model
 * @param {Stop} stop
 * @param {AbortSignal} signal Ends when the card goes.
 */
export function stoppedCard(model, { status, text, budget, isCutShort }, signal) {
  /** @type {Resume} */
  const resume = (body) => post(`${model.base}/resume`, body).then(model.refresh);
  const cause = stopCause(status, text);
  if (isCutShort) return card(t("stopped.midTurn"), null, resumeButton(resume));
  if (budget === "account") return accountCard(cause, resume, signal);
  if (budget === "account_unpriced")
    return card(t("stopped.account"), h("p.muted", t("stopped.unpriced")), [
      button(t("stopped.otherModel"), () => optionsDialog(model)),
      resumeButton(resume),
    ]);
  if (budget === "agent")
    return card(t("stopped.agentLimit"), cause, [
      linkButton(t("stopped.editSystem"), "#/settings/systems"),
      resumeButton(() => resume({ reload_system: true })),
    ]);

  const title = t(`stopped.${status}`);
  if (status === "budget_exhausted")
    return card(
      title,
      cause,
      button(t("stopped.raise"), () => budgetDialog(model, resume), { kind: "primary" }),
    );
  return card(title, cause, [resumeButton(resume), status === "paused" && dropLastButton(resume)]);
}
