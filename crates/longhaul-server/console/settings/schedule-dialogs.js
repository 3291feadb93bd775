// The dialogs that add a schedule and change one.
import {
  approvalSelect,
  budgetFields,
  goalField,
  loadModels,
  loadSystems,
  modelFields,
  readChoices,
  systemSelect,
} from "../compose/choices.js";
import { loadWorkspaces, workspaceSelect } from "../compose/workspaces.js";
import { get, patch, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { timeZone } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { formDialog } from "../ui/dialog.js";
import { field, input, select, suggestingField } from "../ui/forms.js";
import { fold } from "../ui/layout.js";

const TIMINGS = /** @type {const} */ (["every", "cron", "at"]);
const EXAMPLES = { every: "2h", cron: "0 9 * * MON-FRI", at: "2030-01-31 09:00" };

/** The setting that each of the form's fields stands for. */
const SETTINGS = {
  scenario: "system",
  approve: "approve",
  goal: "goal",
  model: "model.id",
  subagent_model: "subagent_model",
  cost: "budget.cost",
  tokens: "budget.tokens",
  requests: "budget.requests",
  time: "budget.time",
};

/** @param {Values} values @param {{workspace: HTMLElement, system: HTMLElement, models: Models}} parts */
function scheduleFields(values, { workspace, system, models }) {
  const timing = select(
    "timing",
    TIMINGS.map((kind) => [kind, t(`timing.${kind}`)]),
    values.timing,
  );
  const example = () => EXAMPLES[TIMINGS[timing.selectedIndex]];
  const when = input("when", { required: true, placeholder: example(), value: values.when });
  timing.addEventListener("change", () => (when.placeholder = example()));
  const missed = [
    ["once", t("schedules.once")],
    ["skip", t("schedules.skip")],
  ];
  return [
    field(t("row.assigned"), h("textarea", { name: "task", required: true, rows: 3, value: values.task })),
    h(
      "div.columns.pairs",
      field(t("schedules.timing"), timing),
      field(t("schedules.when"), when),
      suggestingField(
        t("schedules.zone"),
        input("zone", { required: true, value: values.zone }),
        Intl.supportedValuesOf("timeZone"),
      ),
      field(t("schedules.missed"), select("missed", missed, values.missed)),
      field(t("workspace.label"), workspace),
      field(t("new.system"), system),
    ),
    field(t("choices.approvals"), approvalSelect(t("approve.default"), values.approve), t("schedules.approveHint")),
    fold(t("schedules.more"), () => [goalField(values), modelFields(models, values), budgetFields(values)]),
  ];
}

/** @param {Values} values */
const readTiming = ({ timing, when, zone }) => ({ [timing]: when.trim(), zone });

/** @param {() => unknown} onSaved */
export async function addSchedule(onSaved) {
  const [workspaces, systems, models] = await Promise.all([loadWorkspaces(), loadSystems(), loadModels()]);
  /** @param {Values} values */
  function action(values) {
    const { task, workspace, scenario, missed } = values;
    const schedule = { task, workspace, scenario, missed, ...readTiming(values), ...readChoices(values) };
    return post("/schedules", schedule).then(onSaved);
  }
  const parts = { workspace: workspaceSelect(workspaces), system: systemSelect(systems), models };
  formDialog(
    { title: t("schedules.add"), submit: t("common.add"), action },
    scheduleFields({ zone: timeZone() }, parts),
  );
}

/** @param {ScheduleDefinition} schedule @returns {Values} */
function formValues(schedule) {
  const { task, zone, missed, flags } = schedule;
  const timing = TIMINGS.find((kind) => schedule[kind]) ?? "every";
  /** @type {Values} */
  const values = { task, timing, when: schedule[timing] ?? "", zone: zone ?? timeZone(), missed };
  for (const [name, key] of Object.entries(SETTINGS)) {
    values[name] = flags.findLast((flag) => flag.startsWith(`${key}=`))?.slice(key.length + 1) ?? "";
  }
  // A number field would show `$2.50` as empty.
  values.cost = values.cost.replace(/^\$/, "");
  return values;
}

/**
 * Only what the user has changed is sent, so that the rest stays exactly as it is.
 * @param {Values} before
 * @param {Values} after It lacks the fields of a fold that was never opened.
 */
function changesBetween(before, after) {
  /** @param {string} name */
  const isChanged = (name) => name in after && after[name] !== before[name];
  const settings = Object.entries(SETTINGS).filter(([name]) => isChanged(name));
  return {
    task: isChanged("task") ? after.task : undefined,
    missed: isChanged("missed") ? after.missed : undefined,
    ...(["timing", "when", "zone"].some(isChanged) ? readTiming(after) : {}),
    settings: Object.fromEntries(settings.map(([name, key]) => [key, after[name]])),
  };
}

/** @param {string} id @param {() => unknown} onSaved */
export async function editSchedule(id, onSaved) {
  const route = path`/schedules/${id}`;
  /** @type {ScheduleDefinition} */
  const schedule = await get(route);
  const [systems, models] = await Promise.all([loadSystems(schedule.workspace), loadModels()]);
  const before = formValues(schedule);

  // Its own system is offered even if that is a path, or has been deleted.
  const names = new Set(["", before.scenario, ...systems.map(({ name }) => name)]);
  const options = [...names].map((name) => [name, name || t("schedules.defaultSystem")]);
  const system = select("scenario", options, before.scenario);
  const workspace = input("workspace", { value: schedule.workspace, readonly: true });

  /** @param {Values} after */
  const action = (after) =>
    patch(route, { ...changesBetween(before, after), revision: schedule.revision }).then(onSaved);
  formDialog(
    { title: t("schedules.edit"), submit: t("common.save"), action },
    scheduleFields(before, { workspace, system, models }),
  );
}
