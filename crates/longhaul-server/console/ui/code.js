import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button } from "./buttons.js";

/** @typedef {{kind: "added" | "removed" | "same" | "hunk", text: string, number?: number}} Line */

const LINES_AT_ONCE = 1000;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "" };

/** @param {string} text */
export const codeBlock = (text) => h("pre.code", { tabindex: 0 }, text);

/** @param {string} text */
const split = (text) => (text ? text.replace(/\n$/, "").split("\n") : []);

/** @param {Line[]} lines */
export function linesView(lines) {
  const body = h("div.lines", { tabindex: 0, class: lines.some((line) => line.number) ? "numbered" : null });
  let shown = 0;
  const more = button(t("common.more"), showMore, { kind: "quiet" });
  function showMore() {
    const rows = lines.slice(shown, (shown += LINES_AT_ONCE));
    body.append(
      ...rows.map((line) =>
        h(
          "div",
          { class: line.kind, "data-number": line.number },
          h("span", { "data-sign": SIGNS[line.kind] }, line.text || "\n"),
        ),
      ),
    );
    if (shown < lines.length) body.append(more);
    else more.remove();
  }
  showMore();
  return body;
}

/** @param {string} text @param {Line["kind"]} kind @returns {Line[]} */
export const textLines = (text, kind) => split(text).map((text, index) => ({ kind, text, number: index + 1 }));

/** @param {string} text */
export const isPatch = (text) => /^--- .*\n\+\+\+ /m.test(text);

/**
 * Reads a unified diff.
 * @param {string} patch
 * @param {{names?: boolean}} [options] `names` keeps a line for each file's name.
 * @returns {Line[]}
 */
export function patchLines(patch, { names } = {}) {
  /** @type {Line[]} */
  const lines = [];
  let [number, oldLeft, newLeft] = [0, 0, 0];
  for (const text of split(patch)) {
    const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    // The counts tell a file's header from a changed line that starts with dashes.
    if ((oldLeft > 0 || newLeft > 0) && /^[-+ ]/.test(text)) {
      const kind = text[0] === "+" ? "added" : text[0] === "-" ? "removed" : "same";
      if (kind !== "added") oldLeft--;
      if (kind !== "removed") newLeft--;
      lines.push({ kind, text: text.slice(1), number: kind === "removed" ? undefined : number++ });
    } else if (hunk) {
      [oldLeft, number, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2]), Number(hunk[3] ?? 1)];
      if (number > 1) lines.push({ kind: "hunk", text });
    } else if (text.startsWith("+++ ")) {
      if (names) lines.push({ kind: "hunk", text: text.slice(4) });
    } else if (!text.startsWith("--- ")) lines.push({ kind: "hunk", text });
  }
  return lines;
}

/**
 * One replacement, with the lines that both sides start and end with as context.
 * @param {string} before
 * @param {string} after
 * @returns {Line[]}
 */
export function editLines(before, after) {
  const [old, now] = [split(before), split(after)];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  /** @param {Line["kind"]} kind @param {string[]} texts */
  const as = (kind, texts) => texts.map((text) => ({ kind, text }));
  return [
    ...as("same", old.slice(0, head)),
    ...as("removed", old.slice(head, old.length - tail)),
    ...as("added", now.slice(head, now.length - tail)),
    ...as("same", old.slice(old.length - tail)),
  ];
}

/** @param {Line[]} lines */
export function lineCounts(lines) {
  const [added, removed] = ["added", "removed"].map((kind) => lines.filter((line) => line.kind === kind).length);
  return h("span.line-counts", added > 0 && h("span.good", `+${added}`), removed > 0 && h("span.bad", `−${removed}`));
}
