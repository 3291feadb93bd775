import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dotted, duration, oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { codeBlock, editLines, lineCounts, linesView, textLines } from "../ui/code.js";
import { icon } from "../ui/icons.js";

/** @typedef {import("../ui/code.js").Line} Line */

/** The first of these that a call has says most about it. */
const TELLING = "command pattern query url path paths from expression question title name task text action".split(" ");

/** @type {[RegExp, IconName][]} */
const ICONS = [
  [/^(shell|job)$/, "terminal"],
  [/^(write|edit)_/, "edit"],
  [/^(web_search|fetch_page|download|browser)$/, "globe"],
  [/^(grep|recall|search_)/, "search"],
  [/^list_files$/, "folder"],
  [/_(file|document)$/, "file"],
  [/_(agents?|member)$|^for_each$/, "agents"],
  [/^todo$|_tasks?$/, "done"],
];

/**
 * A model can send anything as arguments, so nothing about their shape is assumed.
 * @param {unknown} value
 * @returns {Record<string, unknown>}
 */
function asRecord(value) {
  if (value == null) return {};
  return typeof value === "object" && !Array.isArray(value) ? { ...value } : { "": value };
}

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** @param {Record<string, unknown>} args */
function gist(args) {
  const value =
    TELLING.map((name) => args[name]).find((value) => value != null) ??
    Object.values(args).find((value) => typeof value === "string");
  return value == null ? "" : oneLine(Array.isArray(value) ? value.map(asText).join(", ") : asText(value));
}

/**
 * The change that a file tool makes, and the argument that it stands for.
 * @param {string} tool
 * @param {Record<string, unknown>} args
 * @returns {{lines: Line[], argument: string} | undefined}
 */
function change(tool, { content, edits }) {
  if (tool === "write_file" && typeof content === "string")
    return { lines: textLines(content, "added"), argument: "content" };
  if (tool !== "edit_file" || !Array.isArray(edits)) return;
  /** @type {Line} */
  const gap = { kind: "hunk", text: "⋯" };
  const lines = edits
    .map(asRecord)
    .flatMap((edit) => [gap, ...editLines(asText(edit.old ?? ""), asText(edit.new ?? ""))]);
  return { lines: lines.slice(1), argument: "edits" };
}

/**
 * Whether a call was refused or passed over, and so has not failed.
 * @param {EventOf<"tool_finished">} result
 */
const wasNotMade = ({ ok, refused_by, output }) => !ok && (!!refused_by || output.startsWith("Not run:"));

/** @param {EventOf<"tool_finished">} result @param {RunModel} model */
function output(result, model) {
  const block = codeBlock(result.output);
  async function loadWhole() {
    /** @type {{text: string}} */
    const { text } = await get(`${model.base}/text/${result.seq}`);
    block.textContent = text;
    whole.remove();
  }
  const whole = button(t("tool.whole"), loadWhole);
  const title = result.ok || wasNotMade(result) ? t("tool.result") : t("tool.error");
  // A clipped result tells the model to recall the rest.
  return [h("h4", title), block, result.clipped && h("div", whole)];
}

/** @param {RunEvent} event @param {import("./items.js").Item} item */
function outcome(event, { result, unfinished }) {
  if (!result) return !unfinished && h("span.spinner", { role: "img", "aria-label": t("status.running") });
  if (result.refused_by) return h("span.outcome", dotted(t("receipt.refused"), t(`receipt.by.${result.refused_by}`)));
  if (wasNotMade(result)) return h("span.outcome", t("tool.notRun"));
  const exit = /\[exit ([1-9]\d*)\]\s*$/.exec(result.output.slice(-40));
  if (exit) return h("span.outcome.bad", t("tool.exit", { code: exit[1] }));
  if (!result.ok) return h("span.outcome.bad", t("status.failed"));
  const took = Date.parse(result.time) - Date.parse(event.time);
  return h(
    "span.outcome",
    took >= 1000 && duration(took),
    h("span.good", { role: "img", "aria-label": t("status.done") }, icon("check")),
  );
}

/**
 * The one line of a call, and what it opens to. A call that was refused, or that began before the window, has only its
 * end.
 * @param {EventOf<"tool_started"> | EventOf<"tool_finished">} event
 * @param {import("./items.js").Item} item
 * @param {RunModel} model
 */
export function toolCall(event, item, model) {
  const args = asRecord(event.arguments);
  const diff = change(event.tool, args);
  const name = ICONS.find(([pattern]) => pattern.test(event.tool))?.[1] ?? "tool";
  const telling =
    event.type === "tool_started" || (event.refused_by && event.arguments) ? gist(args) : oneLine(event.output);
  const summary = [
    icon(name),
    h("span.line-title", event.tool),
    telling && h("span.clip", telling),
    diff && item.result?.ok && lineCounts(diff.lines),
    outcome(event, item),
  ];
  const body = () => [
    Object.entries(args)
      .filter(([key]) => !diff || key !== "path")
      .map(([key, value]) => [
        h("h4", key === diff?.argument ? asText(args.path ?? key) : key),
        key === diff?.argument ? linesView(diff.lines) : codeBlock(asText(value)),
      ]),
    item.result && output(item.result, model),
  ];
  return { summary, body };
}
