import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "./icons.js";

/**
 * @typedef {object} Look
 * @property {IconName} [icon]
 * @property {"primary" | "danger" | "quiet"} [kind]
 * @property {boolean} [bare] Shows only the icon; the label is its name and tooltip.
 */

/** @param {unknown} error */
export const errorNote = (error) =>
  h("p.error", { role: "alert" }, error instanceof Error ? error.message : String(error));

/**
 * Marks `control` as busy during `work`, and shows a failure at the end of the nearest form or `data-errors` element.
 * The control is not disabled, as that would take the focus from it.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 */
export async function attempt(control, work) {
  if (control.hasAttribute("aria-busy")) return;
  const host = control.closest("form, [data-errors]") ?? control.parentElement;
  host?.querySelector(":scope > .error")?.remove();
  control.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    const note = errorNote(error);
    host?.insertBefore(note, host.querySelector(":scope > footer"));
    note.scrollIntoView({ block: "nearest" });
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/**
 * @template {"a" | "button"} Tag
 * @param {Tag} tag
 * @param {string} label
 * @param {Look} look
 * @param {Props} props
 */
function control(tag, label, look, props) {
  const classes = ["button", look.kind ?? (look.bare && "quiet"), look.bare && "bare"].filter(Boolean).join(" ");
  const name = look.bare ? label : null;
  return h(
    tag,
    { class: classes, "aria-label": name, title: name, ...props },
    look.icon && icon(look.icon),
    !look.bare && label,
  );
}

/**
 * A button whose action may be slow or fail.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Look} [look]
 */
export function button(label, action, look = {}) {
  /** @type {HTMLButtonElement} */
  const element = control("button", label, look, { type: "button", onclick: () => attempt(element, action) });
  return element;
}

/** @param {string} label @param {Look} [look] */
export const submitButton = (label, look = {}) =>
  control("button", label, { kind: "primary", ...look }, { type: "submit" });

/** @param {string} label @param {string} href @param {Look} [look] */
export const linkButton = (label, href, look = {}) => control("a", label, look, { href });

/** @param {string} href @param {boolean} [bare] */
export const downloadButton = (href, bare) =>
  control("a", t("common.download"), { icon: "download", bare }, { href, download: "" });

/** @param {string} label @param {(files: File[]) => unknown} action @param {Look} look */
export function fileButton(label, action, look) {
  const picker = h("input", { type: "file", hidden: true, multiple: true });
  const element = control("button", label, look, { type: "button", onclick: () => picker.click() });
  /**
   * For files that were dropped or pasted, too.
   * @param {Iterable<File>} files
   */
  const take = (files) => attempt(element, () => action([...files]));
  picker.addEventListener("change", () => take(picker.files ?? []).then(() => (picker.value = "")));
  return { element: h("span.contents", element, picker), take };
}

/** @param {HTMLElement} element @param {(files: Iterable<File>) => unknown} take */
export function acceptDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files);
  });
}

/**
 * The clipboard is there only on HTTPS and on localhost.
 * @param {string} text
 */
export function copyButton(text) {
  if (!navigator.clipboard) return null;
  async function copy() {
    await navigator.clipboard.writeText(text);
    fill(element, icon("check"));
    setTimeout(() => fill(element, icon("copy")), 1500);
  }
  const element = button(t("common.copy"), copy, { icon: "copy", bare: true });
  return element;
}
