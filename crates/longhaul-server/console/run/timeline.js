import { h } from "../lib/dom.js";
import { dateTime, dotted, duration } from "../lib/format.js";
import { toneClass } from "../ui/status.js";
import { agentLabel } from "./team.js";

/**
 * Who worked when.
 * @param {OutlineAgent[]} agents
 */
export function timeline(agents) {
  const spans = agents.flatMap((agent) => agent.spans);
  const start = spans.reduce((least, [from]) => Math.min(least, from), Infinity);
  const length = spans.reduce((most, [, to]) => Math.max(most, to - start), 1);
  /** @param {number} ms */
  const share = (ms) => `${(100 * ms) / length}%`;

  /** @param {OutlineAgent} agent */
  function lane(agent) {
    const { instance, status, spans } = agent;
    const label = agentLabel(agent, agents);
    const bars = spans.map(([from, to]) => {
      const title = dotted(dateTime(from, { dateStyle: "short", timeStyle: "medium" }), duration(to - from));
      return h("span", {
        class: toneClass(status),
        title,
        style: { left: share(from - start), width: share(to - from) },
      });
    });
    const worked = spans.reduce((sum, [from, to]) => sum + to - from, 0);
    return h(
      "div.lane",
      h("span.clip", { title: dotted(agent.item ?? label, instance) }, label),
      h("div.track", bars),
      h("span.muted", duration(worked)),
    );
  }

  const axis =
    spans.length > 0 &&
    h(
      "div.lane",
      h("span"),
      h("div.axis", h("span", dateTime(start, { timeStyle: "short" })), h("span", `+${duration(length)}`)),
    );
  return h("div.card", agents.map(lane), axis);
}
