// What tells one agent from another, wherever agents are listed.
import { h } from "../lib/dom.js";
import { dotted, oneLine } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import { statusName } from "../ui/status.js";

/** The most characters of a path that are shown. */
const PATH_LENGTH = 24;

/**
 * An item, with a long path cut at its start, since the files of one glob differ at their ends.
 * @param {string} item
 */
function shortItem(item) {
  const isLongPath = item.length > PATH_LENGTH && /^\S+\/[^/]+$/.test(item);
  return isLongPath ? `…${item.slice(item.lastIndexOf("/"))}` : item;
}

/**
 * What an agent is called in `agents`: its item, or its name, with its task if others have that name too.
 * @param {OutlineAgent} agent
 * @param {OutlineAgent[]} agents
 */
export function agentLabel(agent, agents) {
  const { name, item, task } = agent;
  const others = agents.filter((other) => other !== agent);
  if (item) {
    const short = shortItem(item);
    return others.some((other) => other.item && shortItem(other.item) === short) ? item : short;
  }
  return others.some((other) => other.name === name) ? dotted(name, oneLine(task ?? "")) : name;
}

/** @param {Todo[]} todos */
export function todoList(todos) {
  const items = todos.map(({ text, done }) =>
    h(
      "li",
      { class: done ? "done" : null },
      h("span", { role: "img", "aria-label": statusName(done ? "done" : "open") }, icon(done ? "done" : "circle")),
      text,
    ),
  );
  return h("ul.todos", items);
}
