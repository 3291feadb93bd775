import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { callout } from "../ui/layout.js";
import { badge } from "../ui/status.js";

/**
 * Who calls whom in a system.
 * @param {System} system
 * @param {string} [entry] The agent to start from, instead of the system's own.
 */
export function systemTree(system, entry) {
  // An agent that several others call is opened only once, which also keeps the tree from growing exponentially.
  const opened = new Set();
  /** @param {string} name @param {boolean} [judges] @returns {HTMLElement} */
  function branch(name, judges) {
    const agent = system.agents.find((agent) => agent.name === name);
    const first = !opened.has(name);
    opened.add(name);
    const below = first && agent ? agent.calls.map((callee) => branch(callee)) : [];
    if (first && agent?.judge) below.push(branch(agent.judge, true));
    const label = h(
      "div",
      h("strong", name),
      judges && badge(t("systems.judge")),
      agent?.model && badge(agent.model),
      h("span.clip.muted", { title: agent?.description }, agent?.description),
    );
    return h("li", label, below.length > 0 && h("ul", below));
  }
  const tops = entry ? [entry] : system.tops;
  return h(
    "div.system-tree",
    system.problem && callout("bad", system.problem),
    h("p.muted", system.description),
    !entry && system.topology && h("p.mono", system.topology),
    h(
      "ul",
      tops.map((name) => branch(name)),
    ),
  );
}
