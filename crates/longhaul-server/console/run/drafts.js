import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { icon } from "../ui/icons.js";
import { fold } from "../ui/layout.js";
import { speakerLabel } from "./rows.js";

/**
 * One agent's reply in progress.
 * @param {EventOf<"delta">} first
 */
function draft(first) {
  const [reply, thought, latestThought] = [new Text(), new Text(), h("span.clip")];
  const thinking = fold([icon("more"), h("span.line-title", t("draft.thinking")), latestThought], () =>
    h("div.plain.muted", thought),
  );
  thinking.hidden = true;
  const element = h(
    "div.row",
    { class: first.instance ? "nested" : null },
    first.instance && speakerLabel(first),
    h("div.row-body", thinking, h("div.message.prose.plain.streaming", reply)),
  );
  const pending = { reply: "", thought: "" };
  function flush() {
    reply.appendData(pending.reply);
    if (pending.thought) {
      thought.appendData(pending.thought);
      thinking.hidden = false;
      latestThought.textContent = thought.data.slice(-400).trim().split("\n").at(-1) ?? "";
    }
    pending.reply = pending.thought = "";
  }
  return { attempt: first.attempt, element, pending, flush };
}

/** The replies that are still arriving. Nothing touches the page until `flush`, which the feed calls once a frame. */
export function replyDrafts() {
  const element = h("div");
  /** @type {Map<string, ReturnType<typeof draft>>} */
  const drafts = new Map();
  const show = keyedList(element, {
    key: (one) => one,
    version: () => 0,
    draw: (/** @type {ReturnType<typeof draft>} */ one) => one.element,
  });
  return {
    element,
    clear: () => drafts.clear(),
    /** @param {RunEvent} event */
    take(event) {
      const who = event.instance ?? "";
      if (event.type === "delta") {
        let current = drafts.get(who);
        if (current?.attempt !== event.attempt) drafts.set(who, (current = draft(event)));
        current.pending[event.reasoning ? "thought" : "reply"] += event.text;
      } else if (event.type === "run_finished") drafts.clear();
      // Whatever reports usage is a reply that has come in whole.
      else if ("usage" in event || event.type === "agent_finished") drafts.delete(who);
    },
    flush() {
      for (const one of drafts.values()) one.flush();
      show([...drafts.values()]);
    },
  };
}
