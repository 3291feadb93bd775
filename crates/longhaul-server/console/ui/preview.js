import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { linesView, textLines } from "./code.js";
import { callout, emptyState } from "./layout.js";
import { markdown } from "./markdown.js";

/**
 * @param {Preview} preview
 * @param {string} src The address of its bytes.
 * @param {{workspace?: string, folder?: string}} [place]
 */
export function previewBody(preview, src, place) {
  const views = {
    markdown: () => h("div.card.document", markdown(preview, place)),
    text: () => (preview.text ? linesView(textLines(preview.text, "same")) : emptyState("file", t("preview.empty"))),
    image: () => h("img", { src, alt: preview.name }),
    pdf: () => h("iframe", { src, title: preview.name }),
    binary: () => emptyState("file", t("preview.none"), t("preview.noneHint")),
  };
  const cut = preview.truncated && callout("info", t("preview.truncated"));
  return h("div.preview.stack", cut, views[preview.kind]());
}
