import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { codeArea, field } from "../ui/forms.js";
import { callout } from "../ui/layout.js";

/**
 * An edit of a file that somebody has changed since. It is shown beside the saved text, so that neither is lost.
 * @param {string} text
 */
export function overtakenEdit(text) {
  const edit = codeArea("", { value: text, rows: 8, readonly: true });
  return h("div.stack", callout("warn", t("overtaken.text")), field(t("overtaken.edit"), edit));
}
