import { h, isComposing } from "../lib/dom.js";
import { personal } from "../lib/storage.js";
import { attempt } from "./buttons.js";

/** @param {HTMLFormElement} element */
export const valuesOf = (element) => /** @type {Values} */ (Object.fromEntries(new FormData(element)));

/**
 * A form that shows its own pending state and error, and keeps what was typed.
 * @param {(values: Values) => unknown} action
 * @param {...Child} children
 */
export function form(action, ...children) {
  const element = h("form.stack", children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const submitter = event.submitter ?? element.querySelector("[type=submit]") ?? element;
    attempt(submitter, () => action(valuesOf(element)));
  });
  // A browser cannot point at an invalid field inside a closed fold.
  element.addEventListener(
    "invalid",
    (event) => /** @type {Element} */ (event.target).closest("details")?.setAttribute("open", ""),
    true,
  );
  return element;
}

let ids = 0;
export const uniqueId = () => `id-${++ids}`;

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  control.id ||= uniqueId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** @param {string} name @param {Props} [props] */
export const input = (name, props) =>
  h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...props });

/** The browser refuses what is larger than the server takes, in the user's language. */
const MAX_NUMBER = 999_999_999_999;

/** @param {string} name @param {Props} [props] */
export const numberInput = (name, props) => input(name, { type: "number", max: MAX_NUMBER, ...props });

/** @param {string} name @param {Props} [props] */
export const newPassword = (name, props) =>
  input(name, { type: "password", required: true, minlength: 10, autocomplete: "new-password", ...props });

/** @param {string} name @param {Props} [props] */
export const codeArea = (name, props) =>
  h("textarea.mono", { name, spellcheck: "false", autocapitalize: "off", rows: 3, ...props });

/**
 * @param {string} name
 * @param {string[][]} options Pairs of a value and its label.
 * @param {string} [value]
 * @param {Props} [props]
 */
export function select(name, options, value, props) {
  return h(
    "select",
    { name, ...props },
    options.map(([key, label]) => h("option", { value: key, selected: key === value }, label ?? key)),
  );
}

/** @param {string} name @param {string} label @param {boolean} [checked] */
export const checkbox = (name, label, checked = false) =>
  h("label.check", h("input", { type: "checkbox", name, checked }), label);

/**
 * A text field that offers values, and takes others too.
 * @param {string} label
 * @param {HTMLInputElement} control
 * @param {string[]} suggestions
 * @param {string} [hint]
 */
export function suggestingField(label, control, suggestions, hint) {
  const list = h(
    "datalist",
    { id: uniqueId() },
    suggestions.map((value) => h("option", { value })),
  );
  control.setAttribute("list", list.id);
  const element = field(label, control, hint);
  element.append(list);
  return element;
}

/** @param {string | undefined} text */
export const optionalNumber = (text) => (text ? Number(text) : undefined);

/**
 * A box that grows with its text, keeps a draft under `draftKey`, and submits its form on Enter.
 * @param {string} draftKey
 * @param {string} label
 */
export function messageBox(draftKey, label) {
  const box = h("textarea", {
    name: "text",
    rows: 1,
    "aria-label": label,
    placeholder: label,
    value: personal.get(draftKey, ""),
  });
  const fit = () => {
    box.style.height = "auto";
    if (box.value) box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
  };
  const changed = () => {
    personal.set(draftKey, box.value);
    fit();
  };
  requestAnimationFrame(fit);
  box.addEventListener("input", changed);
  box.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    if (event.key !== "Enter" || event.shiftKey || isComposing(event) || matchMedia("(pointer: coarse)").matches)
      return;
    event.preventDefault();
    box.form?.requestSubmit();
  });
  /**
   * Removes what was sent, but not what was typed since.
   * @param {string} sent
   */
  const clear = (sent) => {
    if (box.value.startsWith(sent)) box.value = box.value.slice(sent.length);
    changed();
  };
  return { box, clear };
}
