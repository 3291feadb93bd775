// The options of a run that exists. The server keeps them, so they hold however the run is continued.
import {
  approvalSelect,
  budgetFields,
  goalField,
  loadModels,
  modelFields,
  planBox,
  unattendedBox,
} from "../compose/choices.js";
import { get, patch } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { formDialog } from "../ui/dialog.js";
import { field } from "../ui/forms.js";

/** The setting behind each field of the budget. */
const BUDGET_KEYS = { cost: "budget.cost", tokens: "budget.tokens", requests: "budget.requests", time: "budget.time" };
const OTHER_KEYS = {
  goal: "goal",
  plan: "plan",
  unattended: "unattended",
  model: "model.id",
  subagent_model: "subagent_model",
  approve: "approve",
};
const CHECKBOXES = ["plan", "unattended"];

/**
 * The options in force, as a form would give them.
 * @param {RunModel} model
 * @returns {Promise<Values>}
 */
async function loadValues({ base }) {
  /** @type {RunOptions} */
  const { budget, ...others } = await get(`${base}/options`);
  /** @param {unknown} value */
  const asText = (value) => (typeof value === "boolean" ? (value ? "on" : "") : String(value ?? ""));
  return Object.fromEntries(Object.entries({ ...others, ...budget }).map(([name, value]) => [name, asText(value)]));
}

/**
 * Only what the user has changed is set, so that the rest goes on following the settings. An emptied field unsets.
 * @param {Values} keys
 * @param {Values} before
 * @param {Values} after
 */
function changedSettings(keys, before, after) {
  /** @type {Record<string, string | boolean>} */
  const settings = {};
  for (const [name, key] of Object.entries(keys)) {
    const value = after[name]?.trim() ?? "";
    // A run cannot do without a model, so an empty one means the same as before.
    if (value === before[name] || (name === "model" && !value)) continue;
    settings[key] = CHECKBOXES.includes(name) ? !!value : value;
  }
  return settings;
}

/** @param {RunModel} model */
export async function optionsDialog(model) {
  const [models, before] = await Promise.all([loadModels(), loadValues(model)]);
  /** @param {Values} values */
  async function action(values) {
    const settings = changedSettings({ ...OTHER_KEYS, ...BUDGET_KEYS }, before, values);
    if (Object.keys(settings).length) await patch(`${model.base}/options`, { settings });
    model.refreshOptions();
  }
  formDialog(
    { title: t("options.title"), submit: t("options.apply"), action },
    h("p.muted", t("options.when")),
    goalField(before),
    planBox(before),
    unattendedBox(before),
    modelFields(models, before, model.run.get().model),
    field(t("choices.approvals"), approvalSelect(null, before.approve)),
    budgetFields(before),
  );
}

/** @param {RunModel} model @param {(body: object) => Promise<unknown>} resume */
export async function budgetDialog(model, resume) {
  const before = await loadValues(model);
  formDialog(
    {
      title: t("stopped.raise"),
      submit: t("stopped.resume"),
      action: (values) => resume({ settings: changedSettings(BUDGET_KEYS, before, values) }),
    },
    h("p.muted", t("stopped.raiseHint")),
    budgetFields(before),
  );
}
