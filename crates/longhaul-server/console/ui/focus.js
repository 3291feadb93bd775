// Where the focus goes when its element does. Left on the page itself, it would turn typing into shortcuts.

/**
 * Focuses `element`, unless the user has put the focus elsewhere or an on-screen keyboard would open.
 * @param {HTMLElement | null} element
 */
export function offerFocus(element) {
  const focused = document.activeElement;
  const isFree = !focused || focused === document.body || focused.closest("dialog:not([open])");
  if (isFree && !matchMedia("(pointer: coarse)").matches) element?.focus();
}

/**
 * Runs `change`. If that removes the card with the focus, the next question gets it, or else `fallback`.
 * @param {HTMLElement} parent
 * @param {() => void} change
 * @param {() => HTMLElement | null} fallback
 */
export function passingFocus(parent, change, fallback) {
  const cards = [...parent.querySelectorAll(".card")];
  const held = cards.findIndex((card) => card.contains(document.activeElement));
  change();
  if (cards.every((card) => card.isConnected)) return;
  function pass() {
    const next = cards.slice(held + 1).find((card) => card.isConnected) ?? parent.querySelector(".question");
    // Never a button: a second Enter must not allow what has not been read.
    offerFocus(next?.querySelector("textarea") ?? fallback());
  }
  if (held >= 0) pass();
  else document.querySelector("dialog[open]")?.addEventListener("close", pass);
}
