// The fields that set up a run, for a new one, a schedule and a run under way.
import { get, getAll, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { checkbox, field, input, numberInput, optionalNumber, select, suggestingField } from "../ui/forms.js";

const APPROVAL_MODES = /** @type {const} */ (["ask", "auto", "all", "read-only"]);

/** @param {string | null} unset What leaving it alone means, if that is a choice. @param {string} [value] */
export function approvalSelect(unset, value) {
  const options = APPROVAL_MODES.map((mode) => [mode, t(`approve.${mode}`)]);
  if (unset) options.unshift(["", unset]);
  return select("approve", options, value, { "aria-label": t("choices.approvals") });
}

/** @param {SystemSummary[]} systems @param {string} [chosen] */
export function systemSelect(systems, chosen = "") {
  const names = systems.map(({ name }) => name);
  return select(
    "scenario",
    names.map((name) => [name]),
    names.includes(chosen) ? chosen : "cowork",
    { "aria-label": t("new.system") },
  );
}

/** @param {string} [workspace] @returns {Promise<SystemSummary[]>} */
export const loadSystems = (workspace) => getAll("/scenarios", { workspace });

/** @param {string} name @param {string} [workspace] @returns {Promise<System>} */
export const loadSystem = (name, workspace) => get(path`/scenarios/${name}`, { workspace });

/** @returns {Promise<Models>} */
export const loadModels = () => get("/models");

/**
 * The models that can be used as things stand.
 * @param {Models} models
 */
const modelNames = ({ named, usable }) => [...new Set([...named, ...usable])];

/** @param {Models} models @param {Values} [values] @param {string | null} [current] */
export function modelFields(models, values = {}, current = models.current) {
  const names = modelNames(models);
  const same = t("choices.sameModel");
  return h(
    "div.columns",
    suggestingField(t("choices.model"), input("model", { value: values.model, placeholder: current }), names),
    suggestingField(
      t("choices.subagentModel"),
      input("subagent_model", { value: values.subagent_model, placeholder: same }),
      names,
    ),
  );
}

/** @param {Values} [values] */
export function goalField(values = {}) {
  const goal = input("goal", { value: values.goal, placeholder: t("choices.goalExample") });
  return field(t("choices.goal"), goal, t("choices.goalHint"));
}

/** @param {Values} [values] */
export const planBox = (values = {}) => checkbox("plan", t("choices.plan"), !!values.plan);

/** @param {Values} [values] */
export const unattendedBox = (values = {}) => checkbox("unattended", t("choices.unattended"), !!values.unattended);

/** @param {Values} [values] */
export function budgetFields(values = {}) {
  /** @param {string} name @param {number} min @param {string} [step] */
  const amount = (name, min, step) => numberInput(name, { min, step, value: values[name] });
  return h(
    "fieldset",
    h("legend", t("choices.budget")),
    h(
      "div.columns.tight",
      field(t("choices.cost"), amount("cost", 0, "any")),
      field(t("usage.tokens"), amount("tokens", 1)),
      field(t("usage.requests"), amount("requests", 1)),
      field(t("choices.time"), input("time", { placeholder: t("choices.timeExample"), value: values.time })),
    ),
  );
}

/**
 * Leaves out what is empty, so that the settings or the run's earlier choices hold.
 * @param {Values} values
 * @returns {Choices}
 */
export function readChoices(values) {
  /** @param {string} name */
  const text = (name) => values[name]?.trim() || undefined;
  const budget = {
    cost: optionalNumber(values.cost),
    tokens: optionalNumber(values.tokens),
    requests: optionalNumber(values.requests),
    time: text("time"),
  };
  return {
    agent: text("agent"),
    model: text("model"),
    subagent_model: text("subagent_model"),
    approve: text("approve"),
    goal: text("goal"),
    plan: values.plan ? true : undefined,
    unattended: values.unattended ? true : undefined,
    budget: Object.values(budget).some((limit) => limit !== undefined) ? budget : undefined,
  };
}
