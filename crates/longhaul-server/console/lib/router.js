import { path, withQuery } from "./api.js";

/** @param {string} part */
export function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @returns {Route} */
export function currentRoute() {
  const [route, ...query] = location.hash.slice(1).split("?");
  return {
    parts: route.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

/** @param {string} href */
export function go(href) {
  if (href === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = href;
}

/**
 * Changes the address without showing another page.
 * @param {string} href
 */
export const rewriteAddress = (href) => history.replaceState(null, "", href);

/** @param {string} id @param {string} [view] */
export const runHref = (id, view) => (view ? path`#/runs/${id}/${view}` : path`#/runs/${id}`);

/** @param {string} id @param {number} seq */
export const eventHref = (id, seq) => withQuery(runHref(id), { at: seq });

/** @param {string} workspace @param {string} [folder] */
export const folderHref = (workspace, folder) => withQuery("#/files", { workspace, path: folder });

/** @param {string} workspace @param {string} file */
export const fileHref = (workspace, file) => withQuery("#/files", { workspace, file });
