import { loadWorkspaces, workspaceSelect } from "../compose/workspaces.js";
import { apiUrl, get, hasStatus, remove, upload } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { baseName, bytes, dateTime } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { fileHref, folderHref, go } from "../lib/router.js";
import { acceptDrops, downloadButton, fileButton, linkButton } from "../ui/buttons.js";
import { deleteButton } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { emptyState, listRow, titledPage } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { previewBody } from "../ui/preview.js";

/** @param {string} workspace @param {string} path @param {boolean} [inline] */
const contentUrl = (workspace, path, inline) => apiUrl("/files/content", { workspace, path, inline });

/** @param {string} workspace @param {string} path @param {Child} actions */
function locationBar(workspace, path, actions) {
  const names = [baseName(workspace), ...path.split("/").filter(Boolean)];
  const crumbs = names.map((name, depth) =>
    depth === names.length - 1
      ? h("strong", { "aria-current": "page" }, name)
      : [h("a", { href: folderHref(workspace, names.slice(1, depth + 1).join("/")) }, name), icon("chevron")],
  );
  return h(
    "div.heading",
    { "data-errors": true },
    h("nav.crumbs", { "aria-label": t("files.location") }, crumbs),
    h("div.actions", actions),
  );
}

/** @param {string} workspace @param {string} folder */
function folderView(workspace, folder) {
  /** @param {FileEntry} entry */
  function draw({ name, path, folder, bytes: size, modified }) {
    const consequence = folder ? t("files.deleteFolder") : t("files.deleteFile");
    return listRow({
      icon: folder ? "folder" : "file",
      title: h("a.clip.cover", { href: (folder ? folderHref : fileHref)(workspace, path) }, name),
      actions: [
        h("span.file-size", !folder && bytes(size)),
        h("span.file-time", modified && dateTime(modified)),
        h(
          "span.file-actions",
          !folder && downloadButton(contentUrl(workspace, path), true),
          deleteButton(name, consequence, () => remove("/files/content", { workspace, path }).then(list.reload)),
        ),
      ],
    });
  }
  /** @param {File[]} files */
  async function uploadAll(files) {
    try {
      for (const file of files) await upload(workspace, folder, file);
    } finally {
      await list.reload();
    }
  }
  const empty = emptyState("folder", t("files.empty"), t("files.emptyText"));
  /** @type {Loaded} */
  const list = pagedList("/files", { workspace, path: folder, limit: 200 }, draw, empty);
  const uploader = fileButton(t("files.upload"), uploadAll, { icon: "upload" });
  const element = h("div.stack.files", locationBar(workspace, folder, uploader.element), list.element);
  acceptDrops(element, uploader.take);
  return element;
}

/** @param {string} workspace @param {string} path */
function fileView(workspace, path) {
  const place = { workspace, folder: path.split("/").slice(0, -1).join("/") };
  const download = downloadButton(contentUrl(workspace, path));
  /** @returns {Promise<Preview | null>} */
  async function load() {
    try {
      return await get("/files/preview", { workspace, path });
    } catch (error) {
      if (hasStatus(error, 404)) return null;
      throw error;
    }
  }
  /** @param {Preview | null} preview */
  function draw(preview) {
    download.hidden = !preview;
    if (preview) return previewBody(preview, contentUrl(workspace, path, true), place);
    return emptyState(
      "search",
      t("files.missing"),
      t("files.missingText"),
      linkButton(t("files.browse"), folderHref(workspace)),
    );
  }
  return h("div.stack", locationBar(workspace, path, download), loaded(load, draw).element);
}

/** @param {Route} route @returns {View} */
export function filesPage({ query }) {
  return loaded(
    () => loadWorkspaces(query.workspace),
    (workspaces) => {
      const body = query.file
        ? fileView(workspaces.current, query.file)
        : folderView(workspaces.current, query.path ?? "");
      return titledPage(
        t("nav.files"),
        workspaceSelect(workspaces, (path) => go(folderHref(path))),
        body,
      );
    },
  );
}
