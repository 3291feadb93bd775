import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { emptyState, fold } from "./layout.js";
import { markdown } from "./markdown.js";
import { tabs } from "./tabs.js";

/** An amount or a share, in any of the usual formats. */
const NUMBER = /^[-(\p{Sc}]*\d[\d,. ]*[%)\p{Sc}]?$/u;

/** What the reader adds for agents: a number's hidden digits, and how far a cell is merged. */
const ASIDES = / \[(?:stored|merged to) [^\]]+\]/g;

/** @param {string} text */
function drawCell(text) {
  const value = text.replace(ASIDES, "");
  const props = { class: NUMBER.test(value) ? "number" : null, title: value === text ? null : text };
  return h("td", props, value && h("div", value));
}

/** @param {Sheet} sheet */
function sheetView({ columns, rows, notes }) {
  /** @param {Sheet["rows"][number]} row */
  function drawRow({ name, cells }) {
    const missing = columns.length - cells.length;
    const rest = missing > 0 && h("td", { colspan: missing });
    return h("tr", h("th", { scope: "row" }, name), cells.map(drawCell), rest);
  }
  const letters = columns.map((name) => h("th", { scope: "col" }, name));
  const table = h("table", letters.length > 0 && h("thead", h("tr", h("td"), letters)), h("tbody", rows.map(drawRow)));
  return [
    h("div.sheet", { tabindex: 0 }, table),
    notes.length > 0 && fold(t("preview.notes"), () => h("div.row-detail", notes.join("\n"))),
  ];
}

/** One sheet at a time, since each may have thousands of cells. @param {PreviewPart[]} parts */
function workbookView(parts) {
  const panel = h("div.stack");
  /** @param {string} key */
  function show(key) {
    const { sheet, html } = parts[Number(key)];
    if (sheet) fill(panel, sheetView(sheet));
    else fill(panel, html ? markdown({ html }) : emptyState("file", t("preview.emptySheet")));
  }
  show("0");
  if (!parts[0].label) return panel;
  const items = parts.map(({ label }, index) => ({ key: String(index), label: label.replace(/^sheet \d+: /, "") }));
  const chooser = tabs(t("preview.sheets"), items, panel, show);
  chooser.mark("0");
  return [chooser.element, panel];
}

/** @param {PreviewPart} part */
function partView({ label, html }) {
  // A section's label only repeats its heading.
  const caption = label && !label.startsWith("section ") && h("small.muted", label);
  return h("section.stack", caption, markdown({ html }));
}

/** @param {PreviewPart[]} parts @returns {Child} */
export function officeView(parts) {
  if (parts.some((part) => part.sheet)) return workbookView(parts);
  if (!parts.some((part) => part.html)) return emptyState("file", t("preview.noText"), t("preview.noneHint"));
  return [h("p.muted", t("preview.textOnly")), h("div.card.document.stack", parts.map(partView))];
}
