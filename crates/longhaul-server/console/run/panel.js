import { h } from "../lib/dom.js";
import { baseName, dateTime, dotted, number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { folderHref, runHref } from "../lib/router.js";
import { facts } from "../ui/layout.js";
import { markdown } from "../ui/markdown.js";
import { statusDot } from "../ui/status.js";
import { agentLabel, todoList } from "./team.js";
import { usageFacts } from "./usage.js";

const MOST_AGENTS = 8;
const MOST_OTHER_LISTS = 4;

/** @param {string} title @param {Child} aside @param {...Child} body */
const part = (title, aside, ...body) => h("section", h("header", h("h3.clip", { title }, title), aside), body);

/** @param {OutlineAgent[]} agents */
const workingFirst = (agents) =>
  agents.toSorted((a, b) => Number(b.status === "running") - Number(a.status === "running"));

/**
 * The top agent's to-dos, and then those of a few others. The Agents view has the rest.
 * @param {OutlineAgent[]} agents
 * @returns {{owner: string, todos: Todo[]}[]}
 */
function todoLists(agents) {
  const listing = agents.filter(({ todos }) => todos.length);
  const top = listing.filter(({ instance }) => !instance);
  const others = workingFirst(listing.filter(({ instance }) => instance)).slice(0, MOST_OTHER_LISTS);
  return [...top, ...others].map((agent) => ({
    owner: agent.instance && agentLabel(agent, agents),
    todos: agent.todos,
  }));
}

/** @param {{owner: string, todos: Todo[]}} list */
function todoPart({ owner, todos }) {
  const done = todos.filter((todo) => todo.done).length;
  return part(dotted(t("panel.todos"), owner), `${number(done)} / ${number(todos.length)}`, todoList(todos));
}

/**
 * The checkpoint, with its author unless that is the top agent.
 * @param {Outline} outline
 */
function ownedCheckpoint({ checkpoint, agents }) {
  if (!checkpoint) return null;
  const author = agents.find(({ instance }) => instance === checkpoint.instance);
  const label = author ? agentLabel(author, agents) : checkpoint.instance;
  return { html: checkpoint.html, owner: checkpoint.instance && label };
}

/** @param {string} id @param {OutlineAgent[]} agents */
function agentList(id, agents) {
  /** @param {OutlineAgent} agent */
  function row(agent) {
    const label = agentLabel(agent, agents);
    return h(
      "li",
      statusDot(agent.status),
      h("span.clip.grow", { title: agent.item ?? label }, label),
      agent.steps > 0 && h("span.muted", t("run.steps", { count: agent.steps })),
    );
  }
  return part(
    t("view.agents"),
    h("a", { href: runHref(id, "agents") }, t("panel.all", { count: agents.length })),
    h("ul.agent-list", workingFirst(agents).slice(0, MOST_AGENTS).map(row)),
  );
}

/** @param {Pick<Run, "id" | "workspace" | "system" | "model" | "started">} run */
function details({ id, workspace, system, model, started }) {
  const list = facts([
    [t("workspace.label"), h("a", { href: folderHref(workspace), title: workspace }, baseName(workspace))],
    [t("new.system"), system],
    [t("dashboard.model"), h("div.clip", { title: model }, model)],
    [t("panel.started"), dateTime(started)],
    [t("panel.id"), h("span.mono", id)],
  ]);
  return part(t("panel.run"), null, list);
}

/**
 * Where a run stands, beside its conversation.
 * @param {RunModel} model
 * @param {AbortSignal} signal
 */
export function sidePanel(model, signal) {
  const element = h("aside.panel", { "aria-label": t("panel.title"), tabindex: 0 });
  /**
   * Each part is drawn again only when its own data changes.
   * @template T
   * @param {(value: T) => Element} draw
   */
  const slot = (draw) => keyedSlot(element.appendChild(h("div.contents")), draw);
  const showGoal = slot((/** @type {string} */ goal) =>
    part(t("choices.goal"), null, h("p.goal.plain", { tabindex: 0 }, goal)),
  );
  const showPlanFirst = slot(() => part(t("new.plansFirst"), null, h("p.muted", t("panel.planFirst"))));
  const showTodos = slot((/** @type {ReturnType<typeof todoLists>} */ lists) => h("div.contents", lists.map(todoPart)));
  const showCheckpoint = slot((/** @type {{html: string, owner: string}} */ checkpoint) =>
    part(
      dotted(t("checkpoint.checkpoint"), checkpoint.owner),
      null,
      h("div.checkpoint", { tabindex: 0 }, markdown(checkpoint, model)),
    ),
  );
  const showAgents = slot((/** @type {OutlineAgent[]} */ agents) => agentList(model.id, agents));
  const showUsage = slot((/** @type {[string, string][]} */ usage) => part(t("panel.usage"), null, facts(usage)));
  const showDetails = slot(details);

  model.options.watch((options) => {
    showGoal(options?.goal || null);
    showPlanFirst(options?.plan || null);
  }, signal);
  model.outline.watch((outline) => {
    showTodos(outline && todoLists(outline.agents));
    showCheckpoint(outline && ownedCheckpoint(outline));
    showAgents(outline && outline.agents.length > 1 ? outline.agents : null);
  }, signal);
  model.run.watch((run) => {
    showUsage(usageFacts(run.usage, run.steps));
    showDetails({ id: run.id, workspace: run.workspace, system: run.system, model: run.model, started: run.started });
  }, signal);
  return element;
}
