import {
  approvalSelect,
  budgetFields,
  goalField,
  loadModels,
  loadSystem,
  loadSystems,
  modelFields,
  planBox,
  readChoices,
  systemSelect,
  unattendedBox,
} from "../compose/choices.js";
import { composer } from "../compose/composer.js";
import { systemTree } from "../compose/system-tree.js";
import { loadTrust, loadWorkspaces, noWorkspace, workspaceSelect } from "../compose/workspaces.js";
import { fill, h } from "../lib/dom.js";
import { baseName, dotted } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError } from "../lib/poll.js";
import { personal } from "../lib/storage.js";
import { startRun } from "../shell/live.js";
import { field, select, valuesOf } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { callout, fold } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { demos, modelSetup } from "./welcome.js";

/** @param {System} system @param {string} [chosen] */
function entryAgent(system, chosen) {
  const own = system.entry ?? t("new.wholeTeam");
  const others = system.agents.filter(({ name }) => name !== system.entry).map(({ name }) => [name]);
  const agent = select("agent", [["", own], ...others], chosen);
  const tree = h("div", systemTree(system, agent.value));
  agent.addEventListener("change", () => fill(tree, systemTree(system, agent.value)));
  return [field(t("new.entry"), agent), tree];
}

/** @param {IconName} name @param {HTMLElement} control */
const pill = (name, control) => h("span.pill.subtle", icon(name), control);

/** @param {Awaited<ReturnType<typeof load>>} data @param {AbortSignal} signal */
function taskForm({ models, workspaces, systems }, signal) {
  const saved = personal.get("new-run", /** @type {Values} */ ({}));
  const workspace = workspaceSelect(workspaces, () => {
    loadSystems(workspace.value).then(showSystems, ignoreApiError);
    checkTrust();
    fill(moved);
  });
  const system = systemSelect(systems, saved.scenario);
  const agents = loaded(
    () => loadSystem(system.value, workspace.value),
    (found) => {
      queueMicrotask(summarise);
      return entryAgent(found, found.name === saved.scenario ? saved.agent : undefined);
    },
  );
  const summary = h("span.clip");
  const warning = h("div.contents");
  const moved = h(
    "div.contents",
    workspaces.lost && callout("warn", t("workspace.lost", { name: baseName(workspaces.lost) })),
  );

  /** @param {SystemSummary[]} found */
  function showSystems(found) {
    const { value, options } = systemSelect(found, system.value);
    fill(system, [...options]);
    system.value = value;
    agents.reload();
  }

  async function checkTrust() {
    const trust = await loadTrust(workspace.value).catch(ignoreApiError);
    const text = t("new.untrusted");
    fill(
      warning,
      !!trust?.untrusted.length &&
        callout("warn", text, " ", h("a", { href: "#/settings/workspaces" }, t("new.review"))),
    );
  }

  /** Options are remembered, so those in force are named even while their fold is closed. */
  function summarise() {
    const { agent, model, subagent_model, budget, goal, plan, unattended } = readChoices(valuesOf(element));
    const terms = dotted(goal && t("new.hasGoal"), plan && t("new.plansFirst"), unattended && t("new.unattended"));
    fill(summary, dotted(terms, agent, model ?? models.current, subagent_model, budget && t("new.budgeted")));
  }

  const fields = [
    goalField(saved),
    planBox(saved),
    unattendedBox(saved),
    agents.element,
    modelFields(models, saved),
    budgetFields(saved),
  ];
  const options = fold([icon("sliders"), h("span.line-title", t("new.options")), summary], () => fields, {
    open: true,
  });
  // Built at once, because its fields count even if it is never opened.
  options.open = false;
  // Enter in one of its fields, as when picking a model, must not start the run.
  options.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  });

  const { element, box } = composer(
    {
      draftKey: "draft:new",
      label: t("new.placeholder"),
      submit: t("new.start"),
      workspace: () => workspace.value,
      tools: [
        pill("folder", workspace),
        pill("agents", system),
        pill("shield", approvalSelect(t("approve.default"), saved.approve)),
      ],
      below: [moved, warning, options],
      needsNoText: ({ goal }) => !!goal.trim(),
      async send(text, attachments, values) {
        const { scenario, workspace, goal } = values;
        await startRun("/runs", {
          task: text || goal.trim(),
          attachments,
          scenario,
          workspace,
          ...readChoices(values),
        });
        // A goal and a plan belong to one task.
        personal.set("new-run", { ...values, text: undefined, goal: undefined, plan: undefined });
        personal.set("workspace", workspace);
      },
    },
    signal,
  );
  system.addEventListener("change", agents.reload);
  element.addEventListener("input", ({ target }) => {
    if (target === box) return;
    personal.set("new-run", { ...valuesOf(element), text: undefined });
    summarise();
  });
  checkTrust();
  queueMicrotask(() => box.focus());
  return element;
}

async function load() {
  const [models, workspaces] = await Promise.all([loadModels(), loadWorkspaces()]);
  return { models, workspaces, systems: await loadSystems(workspaces.current) };
}

/** @param {Route} _route @param {AbortSignal} signal @returns {View} */
export function newRunPage(_route, signal) {
  /** @type {Loaded} */
  const content = loaded(load, (data) => {
    const form = () => (data.workspaces.current ? taskForm(data, signal) : noWorkspace(content.reload));
    if (data.models.ready) return [h("h1", t("new.title")), form(), demos(data.systems, true)];
    const intro = h("header", h("h1", t("welcome.title")), h("p.muted", t("welcome.text")));
    // A workspace can bring its own model, so the form is there even without a default one.
    const anyway = fold(t("welcome.anyway"), () => [
      data.models.problem && callout("info", data.models.problem),
      form(),
    ]);
    return [intro, modelSetup(data.models, content.reload), demos(data.systems, false), anyway];
  });
  return { element: h("div.scroll", h("div.page.start", content.element)) };
}
