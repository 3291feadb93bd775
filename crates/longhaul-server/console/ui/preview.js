import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { linesView, textLines } from "./code.js";
import { callout, emptyState } from "./layout.js";
import { markdown } from "./markdown.js";
import { officeView } from "./office.js";

/** Browsers on phones may have no viewer, and would leave the frame blank. @param {string} src @param {string} title */
function pdfView(src, title) {
  if (navigator.pdfViewerEnabled === false) return emptyState("file", t("preview.noPdfViewer"), t("preview.noneHint"));
  return h("iframe", { src, title });
}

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
    pdf: () => pdfView(src, preview.name),
    office: () => officeView(preview.parts ?? []),
    binary: () => emptyState("file", t("preview.none"), t("preview.noneHint")),
  };
  const cut = preview.truncated && callout("info", t(preview.parts ? "preview.partsCut" : "preview.truncated"));
  const remarks = preview.remarks?.map((remark) => callout("info", remark));
  return h("div.preview.stack", cut, remarks, views[preview.kind]());
}
