import { h } from "../lib/dom.js";
import { decode, fileHref } from "../lib/router.js";

/** What the server puts before a relative link. */
const RELATIVE_LINK = "#link=";

/**
 * The path from the top of the workspace, or `null` if the link leads out of it.
 * @param {string} link
 * @param {string} workspace
 * @param {string} folder
 */
function resolvePath(link, workspace, folder) {
  const named = decode(link.replace(/[?#].*/, ""));
  // Agents often name a file by its whole path.
  const inside = named.startsWith(`${workspace}/`) ? named.slice(workspace.length) : named;
  const parts = inside.startsWith("/") ? [] : folder.split("/").filter(Boolean);
  for (const part of inside.split("/")) {
    if (part === ".." && parts.length === 0) return null;
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** Only letters and digits count, since sites differ in what they make of the rest. @param {string} text */
const anchorOf = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/**
 * The address holds the console's own route, so a link to a heading only scrolls.
 * @param {HTMLAnchorElement} link
 * @param {HTMLElement} prose
 * @param {string} anchor
 */
function leadToHeading(link, prose, anchor) {
  const headings = [...prose.querySelectorAll("h1, h2, h3, h4, h5, h6")];
  const heading = headings.find(({ textContent }) => anchorOf(textContent ?? "") === anchorOf(decode(anchor)));
  if (!heading) return link.removeAttribute("href");
  link.href = location.hash;
  link.addEventListener("click", (event) => {
    event.preventDefault();
    heading.scrollIntoView();
  });
}

/**
 * Shows Markdown that the server has rendered and sanitised, or the plain text if it sent none. This is the only place
 * where the console parses markup.
 * @param {{html?: string | null, text?: string | null}} source
 * @param {{workspace?: string, folder?: string}} [place] Where relative links lead.
 */
export function markdown({ html, text }, { workspace, folder = "" } = {}) {
  if (html == null) return h("div.prose.plain", text);
  const element = h("div.prose");
  // eslint-disable-next-line no-restricted-syntax
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a")) {
    const href = link.getAttribute("href");
    if (!href?.startsWith(RELATIVE_LINK)) continue;
    link.removeAttribute("target");
    const relative = href.slice(RELATIVE_LINK.length);
    const path = workspace && relative ? resolvePath(relative, workspace, folder) : null;
    if (relative.startsWith("#")) leadToHeading(link, element, relative.slice(1));
    else if (workspace && path !== null) link.href = fileHref(workspace, path);
    else link.removeAttribute("href");
  }
  return element;
}
