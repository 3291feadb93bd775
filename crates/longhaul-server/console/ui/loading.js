import { get, hasStatus } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError } from "../lib/poll.js";
import { button, errorNote, linkButton } from "./buttons.js";

export const loadingNote = () =>
  h("div.loading", { role: "status", "aria-label": t("common.loading") }, h("span.spinner"));

/**
 * Says what went wrong, and offers another go. An outage is retried unasked.
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failureNote(error, retry) {
  const note = h("div.failure", errorNote(error), button(t("common.retry"), retry));
  if (hasStatus(error, 0)) setTimeout(() => note.isConnected && retry(), 2000);
  if (hasStatus(error, 400) || hasStatus(error, 403)) offerMending(note).catch(ignoreApiError);
  return note;
}

/**
 * Most pages fail while the settings file has a mistake, and trying again cannot help then.
 * @param {HTMLElement} note
 */
async function offerMending(note) {
  /** @type {Settings} */
  const { problem } = await get("/settings");
  if (problem) note.append(linkButton(t("yaml.mend"), "#/settings/yaml", { kind: "primary" }));
}

/**
 * An element that shows what `load` gives. On `reload`, the old content stays until the new has come.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(value: T) => Child} draw
 * @returns {Loaded}
 */
export function loaded(load, draw) {
  const element = h("div.contents", loadingNote());
  let latest = 0;
  async function reload() {
    const mine = ++latest;
    const show = await load().then(
      (value) => () => draw(value),
      (error) => () => failureNote(error, reload),
    );
    if (mine === latest) fill(element, show());
  }
  reload();
  return { element, reload };
}

/**
 * One of the server's lists, with a button for each further page.
 * @template T
 * @param {string} route
 * @param {Query} query
 * @param {(item: T) => Element} draw
 * @param {Child} whenEmpty
 */
export function pagedList(route, query, draw, whenEmpty) {
  /** @param {string | null} cursor @returns {Promise<Page<T>>} */
  const load = (cursor) => get(route, { ...query, cursor });
  /** @param {Page<T>} first */
  function drawList({ items, next }) {
    if (!items.length) return whenEmpty;
    const list = h("div.list", items.map(draw));
    const more = button(t("common.more"), async () => {
      const page = await load(next);
      list.append(...page.items.map(draw));
      next = page.next;
      more.hidden = !next;
    });
    more.hidden = !next;
    return h("div.stack", list, more);
  }
  return loaded(() => load(null), drawList);
}
