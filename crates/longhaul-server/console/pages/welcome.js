import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { localModelDialog, providerDialog } from "../settings/model-dialogs.js";
import { startRun } from "../shell/live.js";
import { attempt } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { section } from "../ui/layout.js";

/** @param {IconName} name @param {string} title @param {string} text @param {() => unknown} action */
function choiceCard(name, title, text, action) {
  const card = h("button.choice", { type: "button" }, icon(name), h("strong", title), h("span", text));
  card.addEventListener("click", () => attempt(card, action));
  return card;
}

/** @param {Models} models @param {() => unknown} onSaved */
export function modelSetup(models, onSaved) {
  return h(
    "div.choices",
    choiceCard("key", t("models.addProvider"), t("welcome.provider"), () => providerDialog(models, onSaved)),
    isAdmin() && choiceCard("chip", t("models.useLocal"), t("welcome.local"), () => localModelDialog(onSaved)),
  );
}

/**
 * In the order in which they are offered.
 * @satisfies {Record<string, IconName>}
 */
const DEMOS = {
  cowork: "note",
  "dev-squad": "terminal",
  "deep-research": "search",
  researcher: "chart",
  debate: "chat",
  vote: "done",
  blackboard: "agents",
};

/** @param {SystemSummary[]} systems @param {boolean} hasModel */
export function demos(systems, hasModel) {
  const names = /** @type {(keyof typeof DEMOS)[]} */ (Object.keys(DEMOS)).filter((name) =>
    systems.some((system) => system.demo && system.name === name),
  );
  const hint = hasModel ? t("demo.withModel") : t("demo.withScript");
  const cards = names.map((scenario) =>
    choiceCard(DEMOS[scenario], scenario, t(`demo.${scenario}`), () => startRun("/demos", { scenario })),
  );
  return section({ title: t("demo.title"), hint }, h("div.choices.small", cards));
}
