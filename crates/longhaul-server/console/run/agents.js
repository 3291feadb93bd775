import { fill, h } from "../lib/dom.js";
import { compact, dotted, oneLine, totalTokens } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { showDialog } from "../ui/dialog.js";
import { facts, section } from "../ui/layout.js";
import { loadingNote } from "../ui/loading.js";
import { statusBadge, statusName } from "../ui/status.js";
import { graph, placeLayers, placeTree } from "./graph.js";
import { agentLabel, todoList } from "./team.js";
import { timeline } from "./timeline.js";
import { usageFacts } from "./usage.js";

/**
 * The board and a topology number their tasks apart.
 * @param {boolean} board
 * @param {string} id
 */
const taskKey = (board, id) => `${board} ${id}`;

/** @param {OutlineAgent} agent */
function showAgent({ name, instance, item, status, task, todos, steps, usage }) {
  showDialog(dotted(name, item ?? instance), [
    facts([[t("run.status"), statusBadge(status)], ...usageFacts(usage, steps)]),
    task && h("p.plain.muted", task),
    todos.length > 0 && [h("h3", t("panel.todos")), todoList(todos)],
  ]);
}

/** @param {Task} task */
function showTask({ id, status, task, owner, after }) {
  const details = facts([
    [t("run.status"), statusBadge(status)],
    [t("agents.owner"), owner || "–"],
    [t("agents.after"), after.join(", ") || "–"],
  ]);
  showDialog(id, [details, h("p.plain.muted", task)]);
}

/** @param {OutlineAgent} agent @param {OutlineAgent[]} agents @returns {import("./graph.js").GraphNode} */
function agentNode(agent, agents) {
  const { instance, parent, status, steps, usage, task } = agent;
  const detail = steps
    ? dotted(t("run.steps", { count: steps }), t("row.tokens", { tokens: compact(totalTokens(usage)) }))
    : oneLine(task || statusName(status));
  return { id: instance, after: parent === null ? [] : [parent], title: agentLabel(agent, agents), detail, status };
}

/** @param {Task} task @returns {import("./graph.js").GraphNode} */
function taskNode({ id, board, after, owner, task, status }) {
  return {
    id: taskKey(board, id),
    after: after.map((other) => taskKey(board, other)),
    title: id,
    detail: dotted(owner, oneLine(task)),
    status,
  };
}

/** @param {RunModel} model @param {AbortSignal} signal @returns {View} */
export function agentsView({ outline }, signal) {
  const agents = graph(
    (id) =>
      outline
        .get()
        ?.agents.filter(({ instance }) => instance === id)
        .forEach(showAgent),
    signal,
  );
  const tasks = graph(
    (id) =>
      outline
        .get()
        ?.tasks.filter((task) => taskKey(task.board, task.id) === id)
        .forEach(showTask),
    signal,
  );
  const [lanes, omitted, waiting] = [h("div"), h("small"), loadingNote()];
  const showLanes = keyedSlot(lanes, timeline);
  const taskSection = section({ title: t("agents.tasks") }, h("div.card.canvas", tasks.element));
  const body = h(
    "div.stack.loose",
    taskSection,
    section({ title: t("agents.tree") }, h("div.card.canvas", agents.element), omitted),
    section({ title: t("agents.timeline") }, lanes),
  );
  outline.watch((found) => {
    waiting.hidden = !!found;
    body.hidden = !found;
    if (!found) return;
    taskSection.hidden = !found.tasks.length;
    tasks.show(placeLayers(found.tasks.map(taskNode)));
    agents.show(placeTree(found.agents.map((agent) => agentNode(agent, found.agents))));
    showLanes(found.agents);
    omitted.hidden = !found.omitted_agents;
    fill(omitted, t("agents.omitted", { count: found.omitted_agents }));
  }, signal);
  return { element: h("div.scroll", h("div.page", waiting, body)) };
}
