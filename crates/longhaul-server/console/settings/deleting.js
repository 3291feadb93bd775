// Deleting something that systems, schedules or members may depend on.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { confirmDeletion } from "../ui/dialog.js";
import { callout } from "../ui/layout.js";

/** @param {Dependents} dependents */
function warning({ scenarios, schedules, default_scenario, members }) {
  const broken = [
    ...scenarios.map((name) => t("dependents.system", { name })),
    ...schedules.map((task) => t("dependents.schedule", { task: oneLine(task).slice(0, 80) })),
  ];
  if (default_scenario) broken.push(t("dependents.default"));
  if (members) broken.push(t("dependents.members", { count: members }));
  const items = broken.map((text) => h("li", text));
  return items.length > 0 && callout("warn", t("dependents.intro"), h("ul", items));
}

/**
 * A button whose question lists what the deletion would break.
 * @param {"skill" | "scenario" | "mcp"} kind
 * @param {string} name
 * @param {string} consequence
 * @param {() => unknown} action
 */
export function deleteDependency(kind, name, consequence, action) {
  async function ask() {
    /** @type {Dependents} */
    const dependents = await get("/dependents", { kind, name });
    confirmDeletion(name, consequence, action, warning(dependents));
  }
  return button(t("common.deleteLabel", { name }), ask, { icon: "trash", bare: true });
}
