import { h, isComposing } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { go } from "../lib/router.js";
import { showDialog } from "../ui/dialog.js";
import { facts } from "../ui/layout.js";
import { cycleTabs } from "./open-runs.js";

const search = () => go("#/search");
const focusComposer = () => /** @type {HTMLElement | null} */ (document.querySelector(".composer textarea"))?.focus();

/**
 * Keys without an action are handled where they apply.
 * @type {[string, TextKey, (() => void)?][]}
 */
const SHORTCUTS = [
  ["N", "nav.new", () => go("#/")],
  ["/", "nav.search", search],
  ["I", "nav.inbox", () => go("#/inbox")],
  ["M", "shortcuts.message", focusComposer],
  ["[", "shortcuts.previous", () => cycleTabs(-1)],
  ["]", "shortcuts.next", () => cycleTabs(1)],
  ["?", "shortcuts.title", showShortcuts],
  ["Ctrl/⌘ K", "shortcuts.searchAnywhere"],
  ["Enter", "composer.send"],
  ["Shift Enter", "shortcuts.newLine"],
  ["Esc", "shortcuts.leave"],
];

export function showShortcuts() {
  showDialog(
    t("shortcuts.title"),
    facts(SHORTCUTS.map(([keys, label]) => [t(label), keys.split(" ").map((key) => h("kbd", key))])),
  );
}

/** @param {KeyboardEvent} event */
export function handleShortcut(event) {
  if (event.defaultPrevented || isComposing(event) || document.querySelector("dialog[open]")) return;
  const target = /** @type {HTMLElement} */ (event.target);
  // Autofill sends key events without a key.
  const key = event.key?.toUpperCase();
  let action;
  if (event.ctrlKey || event.metaKey) action = key === "K" ? search : undefined;
  else if (target.matches("input, textarea, select")) action = key === "ESCAPE" ? () => target.blur() : undefined;
  else if (!event.altKey) action = SHORTCUTS.find(([keys]) => keys === key)?.[2];
  if (!action) return;
  event.preventDefault();
  action();
}
