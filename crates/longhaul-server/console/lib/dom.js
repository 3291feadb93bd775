/** Attributes only give these their first value, or none at all. */
const PROPERTIES = new Set(["value", "checked"]);

/** @param {Child[]} children @returns {(Node | string)[]} */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child == null || child === false || child === "") return [];
    return [typeof child === "number" ? String(child) : child];
  });
}

/**
 * Replaces an element's children. Strings become text nodes.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** @param {Element} element @param {string[]} classes @param {Props | Child} first @param {Child[]} rest */
function build(element, classes, first, rest) {
  const hasProps = first?.constructor === Object;
  fill(element, hasProps ? null : /** @type {Child} */ (first), rest);
  for (const [name, value] of Object.entries(hasProps ? /** @type {Props} */ (first) : {})) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (PROPERTIES.has(name)) Object.assign(element, { [name]: value });
    // The content security policy refuses style attributes, but not the style object.
    else if (name === "style") Object.assign(/** @type {HTMLElement} */ (element).style, value);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, String(value));
  }
  element.classList.add(...classes);
  return element;
}

/**
 * Builds an element: `h("a.button", { href }, "Open")`. The props may be left out.
 * @template {string} S
 * @param {S} selector
 * @param {Props | Child} [first]
 * @param {...Child} rest
 */
export function h(selector, first, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return /** @type {ElementOf<S>} */ (build(document.createElement(tag), classes, first, rest));
}

/**
 * The same for SVG.
 * @param {string} selector
 * @param {Props | Child} [first]
 * @param {...Child} rest
 */
export function svg(selector, first, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, first, rest);
}

/**
 * Gives a function that runs `work` in the next frame, once however often it is called.
 * @param {() => void} work
 */
export function perFrame(work) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      work();
    });
  };
}

/** @param {Element[]} elements @param {() => void} listener @param {AbortSignal} signal */
export function onResize(elements, listener, signal) {
  const observer = new ResizeObserver(listener);
  for (const element of elements) observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

/**
 * Safari ends a composition before the key that confirmed it, and tells only by the key code.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
