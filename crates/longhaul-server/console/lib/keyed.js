const FOCUSABLE = "a, button, summary, input, textarea, select";

/** @param {Element} element */
const focusables = (element) => /** @type {HTMLElement[]} */ ([element, ...element.querySelectorAll(FOCUSABLE)]);

/**
 * Keeps `parent`'s children in step with a list. An item is drawn again only when its `version` changes, so that
 * polling
 * leaves focus, selections, open folds and half-typed text alone.
 * @template T
 * @param {Element} parent
 * @param {{key: (item: T) => unknown, draw: (item: T) => Element, version?: (item: T) => unknown}} options
 * @returns {(items: T[]) => void}
 */
export function keyedList(parent, { key, draw, version = (item) => JSON.stringify(item) }) {
  /** @type {Map<unknown, {version: unknown, element: Element}>} */
  let shown = new Map();
  return (items) => {
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    let heir = parent.contains(focused) ? focused : undefined;
    /** @type {typeof shown} */
    const next = new Map();
    for (const item of items) {
      const old = shown.get(key(item));
      const now = version(item);
      const entry = old && old.version === now ? old : { version: now, element: draw(item) };
      if (heir && old && old !== entry && old.element.contains(focused)) {
        heir = focusables(entry.element)[focusables(old.element).indexOf(focused)];
      }
      next.set(key(item), entry);
    }
    for (const [id, entry] of shown) if (next.get(id) !== entry) entry.element.remove();
    let place = parent.firstElementChild;
    for (const { element } of next.values()) {
      if (element === place) place = place.nextElementSibling;
      else parent.insertBefore(element, place);
    }
    shown = next;
    if (heir !== document.activeElement) heir?.focus({ preventScroll: true });
  };
}

/**
 * The same for one value, of which `null` shows nothing.
 * @template T
 * @param {Element} parent
 * @param {(value: T) => Element} draw
 * @returns {(value: T | null) => void}
 */
export function keyedSlot(parent, draw) {
  const show = keyedList(parent, { key: () => 0, draw });
  return (value) => show(value === null ? [] : [value]);
}
