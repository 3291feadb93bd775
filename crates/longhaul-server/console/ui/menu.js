import { h } from "../lib/dom.js";
import { attempt } from "./buttons.js";
import { icon } from "./icons.js";

/** @typedef {{label: string, icon: IconName, action: () => unknown, danger?: boolean}} MenuItem */

/**
 * Moves the focus among `items` by the arrow keys, Home and End.
 * @param {KeyboardEvent} event
 * @param {HTMLElement[]} items
 * @param {string} back
 * @param {string} forward
 */
export function moveFocus(event, items, back, forward) {
  const here = items.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const target = { [back]: here - 1, [forward]: (here + 1) % items.length, Home: 0, End: -1 }[event.key];
  if (target === undefined) return;
  event.preventDefault();
  items.at(target)?.focus();
}

const MARGIN = 6;

/**
 * Makes `opener` show a menu. Its items are asked for each time.
 * @param {HTMLElement} opener
 * @param {() => (MenuItem | false)[]} items
 */
export function withMenu(opener, items) {
  opener.setAttribute("aria-haspopup", "menu");
  opener.setAttribute("aria-expanded", "false");
  opener.addEventListener("click", () => {
    const entries = items()
      .filter((item) => !!item)
      .map((item) => {
        const choose = () => {
          menu.close();
          attempt(opener, item.action);
        };
        return h(
          "button",
          { type: "button", role: "menuitem", class: item.danger ? "bad" : null, onclick: choose },
          icon(item.icon),
          item.label,
        );
      });
    // A modal dialog brings the top layer, Escape and the return of focus.
    /** @type {HTMLDialogElement} */
    const menu = h("dialog.menu", h("div", { role: "menu" }, entries));
    menu.addEventListener("click", (event) => event.target === menu && menu.close());
    menu.addEventListener("keydown", (event) => moveFocus(event, entries, "ArrowUp", "ArrowDown"));
    menu.addEventListener("close", () => {
      menu.remove();
      opener.setAttribute("aria-expanded", "false");
    });
    document.body.append(menu);
    menu.showModal();
    opener.setAttribute("aria-expanded", "true");
    const { top, bottom, right } = opener.getBoundingClientRect();
    const fitsBelow = bottom + menu.offsetHeight + 2 * MARGIN < innerHeight;
    menu.style.top = `${fitsBelow ? bottom + MARGIN : Math.max(MARGIN, top - menu.offsetHeight - MARGIN)}px`;
    menu.style.left = `${Math.max(MARGIN, right - menu.offsetWidth)}px`;
  });
  return opener;
}
