import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { failureNote, loadingNote } from "./loading.js";

const PREFETCH_AFTER_MS = 2000;

/**
 * A view whose modules do not hold up the first paint. They are fetched soon after, so that it still opens at once.
 * @template {unknown[]} Args
 * @param {() => Promise<(...args: Args) => View>} load
 * @returns {(...args: Args) => View}
 */
export function lazyView(load) {
  setTimeout(() => load().catch(() => {}), PREFETCH_AFTER_MS);
  return (...args) => {
    /** @type {View | undefined} */
    let view;
    const element = h("div.contents", loadingNote());
    load().then(
      (open) => {
        if (!element.isConnected) return;
        view = open(...args);
        fill(element, view.element);
      },
      // A browser remembers that an import failed, so only a fresh page can try again.
      () =>
        fill(
          element,
          failureNote(t("error.module"), () => location.reload()),
        ),
    );
    return { element, navigate: (route) => view?.navigate?.(route) ?? false };
  };
}
