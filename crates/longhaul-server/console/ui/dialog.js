import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button, submitButton } from "./buttons.js";
import { form, uniqueId } from "./forms.js";

/** @param {string} title @param {Child} body @param {{wide?: boolean}} [options] */
export function showDialog(title, body, { wide } = {}) {
  const heading = h("h2", { id: uniqueId() }, title);
  const close = button(t("common.close"), () => dialog.close(), { icon: "close", bare: true });
  const dialog = h(
    "dialog",
    { "aria-labelledby": heading.id, class: wide ? "wide" : null },
    h("header", heading, close),
    h("div.dialog-body.stack", body),
  );
  const closed = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  dialog.addEventListener("close", () => {
    closed.abort();
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement | null} */ (
    dialog.querySelector("input:not([readonly]), textarea, select, footer button")
  )?.focus();
  return dialog;
}

/**
 * A dialog that stays open, with the error, unless its action succeeds.
 * @param {{title: string, submit: string, action: (values: Values) => unknown, danger?: boolean, wide?: boolean, extra?: Child}} options
 * @param {...Child} body
 */
export function formDialog({ title, submit, action, danger, wide, extra }, ...body) {
  const footer = h(
    "footer.actions",
    extra,
    h("span.grow"),
    button(t("common.cancel"), () => dialog.close()),
    submitButton(submit, { kind: danger ? "danger" : "primary" }),
  );
  /** @param {Values} values */
  async function finish(values) {
    await action(values);
    dialog.close();
  }
  const element = form(finish, body, footer);
  /** @type {HTMLDialogElement} */
  const dialog = showDialog(title, element, { wide });
  return element;
}

/** @param {string} name @param {string} consequence @param {() => unknown} action @param {Child} [warning] */
export function confirmDeletion(name, consequence, action, warning) {
  const title = t("common.deleteNamed", { name });
  formDialog({ title, submit: t("common.delete"), danger: true, action }, h("p.muted", consequence), warning);
}

/** @param {string} name @param {string} consequence @param {() => unknown} action */
export function deleteButton(name, consequence, action) {
  return button(t("common.deleteLabel", { name }), () => confirmDeletion(name, consequence, action), {
    icon: "trash",
    bare: true,
  });
}
