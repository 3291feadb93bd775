import { h } from "../lib/dom.js";
import { decode, fileHref } from "../lib/router.js";

/** @param {string} href @param {string} folder */
function resolvePath(href, folder) {
  const parts = href.startsWith("/") ? [] : folder.split("/").filter(Boolean);
  for (const part of href.replace(/[?#].*/, "").split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(decode(part));
  }
  return parts.join("/");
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
    const href = link.getAttribute("href") ?? "";
    if (/^([a-z][a-z\d+.-]*:|\/\/)/i.test(href)) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    else if (workspace && href && !href.startsWith("#"))
      Object.assign(link, { target: "", href: fileHref(workspace, resolvePath(href, folder)) });
    else link.removeAttribute("href");
  }
  return element;
}
