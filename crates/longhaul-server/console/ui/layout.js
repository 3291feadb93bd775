import { h } from "../lib/dom.js";
import { attempt } from "./buttons.js";
import { icon } from "./icons.js";

/**
 * A scrolling page with a title.
 * @param {string} title
 * @param {Child} actions
 * @param {...Child} body
 */
export function titledPage(title, actions, ...body) {
  return h(
    "div.scroll",
    h("div.page", h("header.heading", { "data-errors": true }, h("h1", title), h("div.actions", actions)), body),
  );
}

/** @param {{title: string, hint?: string, actions?: Child}} heading @param {...Child} body */
export function section({ title, hint, actions }, ...body) {
  const header = h(
    "header.heading",
    { "data-errors": true },
    h("div.grow", h("h2", title), hint && h("p.muted", hint)),
    actions && h("div.actions", actions),
  );
  return h("section.stack", header, body);
}

/** @param {IconName} name @param {string} title @param {string} [text] @param {Child} [action] */
export const emptyState = (name, title, text, action) =>
  h("div.empty", h("span.empty-icon", icon(name)), h("h3", title), text && h("p", text), action);

/** @param {"info" | "good" | "warn" | "bad"} tone @param {...Child} body */
export function callout(tone, ...body) {
  return h(
    "div",
    { class: `callout tone-${tone}`, role: "status" },
    icon(tone === "good" ? "done" : tone === "info" ? "info" : "alert"),
    h("div", body),
  );
}

/**
 * One row of a list.
 * @param {{icon?: IconName, title: Child, marks?: Child, detail?: Child, problem?: string | null, actions?: Child}} parts
 */
export function listRow({ icon: name, title, marks, detail, problem, actions }) {
  const text = h(
    "div.grow",
    h("div.row-title", title, marks),
    detail && h("div.row-detail", detail),
    problem && h("div.row-detail.bad", problem),
  );
  return h("div.list-row", { "data-errors": true }, name && icon(name), text, actions && h("div.actions", actions));
}

/**
 * A row's title that opens it.
 * @param {string} title
 * @param {() => unknown} action
 */
export function rowOpener(title, action) {
  const element = h("button.clip.cover", { type: "button" }, title);
  element.addEventListener("click", () => attempt(element, action));
  return element;
}

/**
 * A fold whose body is built when it is first opened.
 * @param {Child} summary
 * @param {() => Child} body
 * @param {{open?: boolean, onToggle?: (open: boolean) => void}} [options]
 */
export function fold(summary, body, { open = false, onToggle } = {}) {
  const element = h("details.fold", { open }, h("summary", summary, icon("chevron")));
  const build = () => element.open && element.childElementCount === 1 && element.append(h("div.fold-body", body()));
  element.addEventListener("toggle", () => {
    build();
    onToggle?.(element.open);
  });
  build();
  return element;
}

/** @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** @param {{label: string, value: string, detail?: string}[]} figures */
export function figureTiles(figures) {
  return h(
    "div.tiles",
    figures.map(({ label, value, detail }) =>
      h("div.tile", h("span.muted", label), h("strong", value), detail && h("small", detail)),
    ),
  );
}
