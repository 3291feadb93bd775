// How each kind of event looks in the conversation.
import { h } from "../lib/dom.js";
import { bytes, compact, dateTime, dotted, duration, money, oneLine, totalTokens } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { eventHref, fileHref } from "../lib/router.js";
import { isPlan } from "../shell/live.js";
import { button, copyButton } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { callout, fold } from "../ui/layout.js";
import { markdown } from "../ui/markdown.js";
import { badge, isFinal, runMarks, statusDot, statusName } from "../ui/status.js";
import { showArtifact } from "./artifacts.js";
import { splitAttachments } from "./items.js";
import { questionBody, questionSubject } from "./question.js";
import { forkDialog, rewindDialog } from "./rewind.js";
import { stopCause } from "./stopped.js";
import { toolCall } from "./tool-call.js";

/**
 * @typedef {import("./items.js").Item} Item
 * @typedef {{model: RunModel, replay: boolean, openFolds: Set<number>}} Context
 */

/** @param {IconName} name @param {string} title @param {string} [gist] @param {Child} [end] */
const headline = (name, title, gist, end) => [
  icon(name),
  h("span.line-title", title),
  gist && h("span.clip", oneLine(gist)),
  end,
];

/**
 * A fold that stays open when its row is drawn again.
 * @param {number} seq
 * @param {Context} context
 * @param {Child} summary
 * @param {() => Child} body
 */
function rowFold(seq, { openFolds }, summary, body) {
  return fold(summary, body, {
    open: openFolds.has(seq),
    onToggle: (open) => (open ? openFolds.add(seq) : openFolds.delete(seq)),
  });
}

/** @param {string} text Markdown. */
const withoutHeadingMarks = (text) => text.replace(/^#+ /gm, "");

/** @param {RunEvent} event @param {Context} context */
const stepLink = ({ seq, time }, { model }) =>
  h(
    "a",
    { href: eventHref(model.id, seq), title: dotted(`#${seq}`, dateTime(time)) },
    dateTime(time, { timeStyle: "short" }),
  );

/** @param {number} point The event to go back to. @param {Context} context */
const stepButtons = (point, { model, replay }) =>
  !replay && [
    button(t("rewind.here"), () => rewindDialog(model, point), { icon: "rewind", bare: true }),
    button(t("fork.here"), () => forkDialog(model, point), { icon: "fork", bare: true }),
  ];

/** @param {string[]} files @param {Context} context */
const fileChips = (files, { model }) =>
  h(
    "div.chips",
    files.map((file) => h("a.chip", { href: fileHref(model.workspace, file) }, icon("file"), h("span.clip", file))),
  );

/** @param {string} text @param {Context} context */
function userBubble(text, context) {
  const { words, paths } = splitAttachments(text);
  return h("div.bubble", words, paths.length > 0 && fileChips(paths, context));
}

/** @param {EventOf<"message">} event @param {Context} context */
function message(event, context) {
  const prose = () => markdown(event, context.model);
  if (event.role === "runtime")
    return rowFold(event.seq, context, headline("info", "Longhaul", event.text), () => codeBlock(event.text));
  if (event.role === "agent")
    return rowFold(event.seq, context, headline("chat", t("row.from", { name: event.from ?? "" }), event.text), prose);
  const body = event.role === "user" ? userBubble(event.text, context) : prose();
  const actions = h("div.step-actions", stepLink(event, context));
  // The buttons cost more than the message, so they wait until it is pointed at or its link has the focus.
  function addButtons() {
    if (actions.childElementCount === 1)
      actions.append(h("span.contents", copyButton(event.text), stepButtons(event.seq, context)));
  }
  return h("div.message", { class: event.role, onpointerenter: addButtons, onfocusin: addButtons }, body, actions);
}

/** @param {EventOf<"question">} event @param {Item} item @param {Context} context */
function pastQuestion(event, { answer, unfinished }, context) {
  const reply = answer?.text && h("div.message.user", userBubble(answer.text, context));
  const verdict = answer
    ? badge(t(`answer.${answer.answer}`), answer.answer === "no" ? "bad" : "good")
    : unfinished && badge(t("answer.none"));
  if (event.kind === "ask") return [h("div.message", markdown(event, context.model)), answer ? reply : verdict];
  const summary = isPlan(event)
    ? headline("flag", t("checkpoint.plan"), withoutHeadingMarks(event.text), verdict)
    : headline("shield", t("row.approval"), questionSubject(event), verdict);
  return [rowFold(event.seq, context, summary, () => questionBody(event, context.model.workspace)), reply];
}

/** @param {EventOf<"agent_finished">} event @param {Item} item @param {Context} context */
function agentEnding(event, { repeats }, context) {
  const { model } = context;
  const verdict =
    event.passed != null && (event.passed ? badge(t("row.passed"), "good") : badge(t("row.rejected"), "bad"));
  const text = repeats ? "" : event.result;
  const summary = headline(event.status === "completed" ? "done" : "alert", statusName(event.status), text, verdict);
  return [
    text
      ? rowFold(event.seq, context, summary, () => markdown({ html: event.html, text }, model))
      : h("div.line", summary),
    event.files && fileChips(event.files, context),
  ];
}

/** @param {EventOf<"run_finished">} event @param {Item} item @param {Context} context */
function turnEnding(event, { repeats }, { model }) {
  const { status, usage, result } = event;
  const tokens = t("row.tokens", { tokens: compact(totalTokens(usage)) });
  const figures = dotted(
    statusName(status),
    duration(event.elapsed_ms),
    tokens,
    usage.cost != null && money(usage.cost),
  );
  const text = isFinal(status)
    ? !repeats && result && h("div.message", markdown({ html: event.html, text: result }, model))
    : stopCause(status, result);
  return [text, h("div.turn-end", statusDot(status), figures, runMarks(event))];
}

/** @param {EventOf<"notice">} event @param {Item} item */
function attachmentWarning({ text }, { unseen = [] }) {
  const missed = unseen.length > 0 && h("p", t("row.unseen", { paths: unseen.join(", ") }));
  return callout("warn", missed, h("p", text));
}

/** @param {EventOf<"notice">} event @param {Context} context */
function notice({ text, about, rewound_to, forked_from, seq }, { model, replay }) {
  if (forked_from)
    return h("div.turn-end", icon("fork"), h("a", { href: eventHref(forked_from, seq) }, t("row.forked")));
  if (rewound_to == null)
    return h("div.line.wraps", icon("info"), h("span", about === "resumed" ? t("row.resumed") : text));
  const link = h("a", { href: eventHref(model.id, rewound_to) }, t("row.rewound", { seq: String(rewound_to) }));
  return h(
    "div.turn-end",
    icon("rewind"),
    link,
    !replay && button(t("rewind.undo"), () => rewindDialog(model, seq), { kind: "quiet" }),
  );
}

/** @param {Item} item @param {Context} context @returns {Child} */
function content(item, context) {
  const { event } = item;
  /** @param {Child} summary @param {{text?: string, html?: string}} source */
  const folded = (summary, source) => rowFold(event.seq, context, summary, () => markdown(source, context.model));
  switch (event.type) {
    case "message":
      return message(event, context);
    case "tool_started":
    case "tool_finished": {
      const { summary, body } = toolCall(event, item, context.model);
      const actions = () =>
        h("div.step-actions", stepLink(event, context), stepButtons(item.step ?? event.seq, context));
      return rowFold(event.seq, context, summary, () => [body(), actions()]);
    }
    case "question":
      return pastQuestion(event, item, context);
    case "answered":
      return h("div.line", headline("shield", t(`answer.${event.answer}`), event.text));
    case "agent_started":
      return folded(headline("agents", t("row.assigned"), event.task), { text: event.task });
    case "agent_finished":
      return agentEnding(event, item, context);
    case "checkpoint": {
      const title = t(`checkpoint.${event.kind}`);
      if (event.kind === "checkpoint" || event.kind === "plan")
        return folded(headline("flag", title, withoutHeadingMarks(event.text)), event);
      return [h("div.line", headline("flag", title)), event.text && markdown(event, context.model)];
    }
    case "note":
      return folded(headline("note", t(`note.${event.kind}`), event.text), event);
    case "task_update":
      return h(
        "div.line",
        headline(event.status === "done" ? "done" : "circle", event.id, event.task, badge(statusName(event.status))),
      );
    case "artifact":
      return h(
        "div.chips",
        h(
          "button.chip",
          { type: "button", onclick: () => showArtifact(event, context.model.workspace) },
          icon("box"),
          h("span.clip", event.name),
          h("span.muted", bytes(event.bytes)),
        ),
      );
    case "notice":
      return event.about === "attached" ? attachmentWarning(event, item) : notice(event, context);
    case "error":
      return callout("bad", event.text);
    case "run_finished":
      return turnEnding(event, item, context);
    default:
      return null;
  }
}

/** @param {{agent?: string, instance?: string}} event @param {string | null} [subject] */
export const speakerLabel = ({ agent, instance }, subject) =>
  agent && h("div.speaker", h("strong", agent), instance && h("span.clip", subject ?? instance));

/** @param {Item} item @param {Context} context */
export function drawItem(item, context) {
  const { event } = item;
  const props = {
    "data-seq": event.seq,
    "data-also": (item.result ?? item.answer)?.seq,
    "data-type": event.type,
    title: item.undone ? t("row.undone") : null,
  };
  const row = h(
    "div.row",
    props,
    item.labelled && speakerLabel(event, item.subject),
    h("div.row-body", content(item, context)),
  );
  row.classList.toggle("nested", !!event.instance);
  row.classList.toggle("undone", !!item.undone);
  return row;
}
