import { h } from "../lib/dom.js";
import { baseName, dateTime, number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { folderHref, runHref } from "../lib/router.js";
import { icon } from "../ui/icons.js";
import { facts } from "../ui/layout.js";
import { markdown } from "../ui/markdown.js";
import { statusDot, statusName } from "../ui/status.js";
import { usageFacts } from "./usage.js";

const MOST_AGENTS = 8;

/** @param {string} title @param {Child} aside @param {...Child} body */
const part = (title, aside, ...body) => h("section", h("header", h("h3", title), aside), body);

/** @param {Todo[]} todos */
function todoList(todos) {
  const done = todos.filter((todo) => todo.done).length;
  const items = todos.map(({ text, done }) =>
    h(
      "li",
      { class: done ? "done" : null },
      h("span", { role: "img", "aria-label": statusName(done ? "done" : "open") }, icon(done ? "done" : "circle")),
      text,
    ),
  );
  return part(t("panel.todos"), `${number(done)} / ${number(todos.length)}`, h("ul.todos", items));
}

/**
 * Those at work come first.
 * @param {string} id
 * @param {OutlineAgent[]} agents
 */
function agentList(id, agents) {
  const shown = agents
    .toSorted((a, b) => Number(b.status === "running") - Number(a.status === "running"))
    .slice(0, MOST_AGENTS);
  const rows = shown.map(({ name, status, steps }) =>
    h(
      "li",
      statusDot(status),
      h("span.clip.grow", name),
      steps > 0 && h("span.muted", t("run.steps", { count: steps })),
    ),
  );
  return part(
    t("view.agents"),
    h("a", { href: runHref(id, "agents") }, t("panel.all", { count: agents.length })),
    h("ul.agent-list", rows),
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
  const showTodos = slot(todoList);
  const showCheckpoint = slot((/** @type {{html: string}} */ checkpoint) =>
    part(t("checkpoint.checkpoint"), null, h("div.checkpoint", { tabindex: 0 }, markdown(checkpoint, model))),
  );
  const showAgents = slot((/** @type {OutlineAgent[]} */ agents) => agentList(model.id, agents));
  const showUsage = slot((/** @type {[string, string][]} */ usage) => part(t("panel.usage"), null, facts(usage)));
  const showDetails = slot(details);

  model.outline.watch((outline) => {
    showTodos(outline?.todos.length ? outline.todos : null);
    showCheckpoint(outline?.checkpoint ?? null);
    showAgents(outline && outline.agents.length > 1 ? outline.agents : null);
  }, signal);
  model.run.watch((run) => {
    showUsage(usageFacts(run.usage, run.steps));
    showDetails({ id: run.id, workspace: run.workspace, system: run.system, model: run.model, started: run.started });
  }, signal);
  return element;
}
