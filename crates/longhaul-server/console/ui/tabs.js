import { h } from "../lib/dom.js";
import { uniqueId } from "./forms.js";
import { moveFocus } from "./menu.js";

/**
 * An empty tab list, in which the arrow keys move.
 * @param {string} label
 * @param {string} className
 */
export function tabList(label, className) {
  const element = h("div", { class: className, role: "tablist", "aria-label": label });
  element.addEventListener("keydown", (event) => {
    moveFocus(
      event,
      /** @type {HTMLElement[]} */ ([...element.querySelectorAll("[role=tab]")]),
      "ArrowLeft",
      "ArrowRight",
    );
    if (event.key !== " ") return;
    event.preventDefault();
    /** @type {HTMLElement} */ (event.target).click();
  });
  return element;
}

/**
 * Tabs that switch what `panel` shows. One with an `href` is a link; the others call `onChoose`.
 * @param {string} label
 * @param {{key: string, label: string, href?: string}[]} items
 * @param {HTMLElement} panel
 * @param {(key: string) => void} [onChoose]
 */
export function tabs(label, items, panel, onChoose) {
  const element = tabList(label, "tabs");
  panel.id ||= uniqueId();
  panel.setAttribute("role", "tabpanel");
  const controls = items.map(({ key, label, href }) => {
    const props = { role: "tab", id: uniqueId(), "aria-controls": panel.id };
    if (href) return h("a", { ...props, href }, label);
    const onclick = () => {
      mark(key);
      onChoose?.(key);
    };
    return h("button", { ...props, type: "button", onclick }, label);
  });
  element.append(...controls);
  /** @param {string} key */
  function mark(key) {
    controls.forEach((control, index) => {
      const chosen = items[index].key === key;
      control.setAttribute("aria-selected", String(chosen));
      control.tabIndex = chosen ? 0 : -1;
      if (chosen) panel.setAttribute("aria-labelledby", control.id);
    });
  }
  return { element, mark };
}
