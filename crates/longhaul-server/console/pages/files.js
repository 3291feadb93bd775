import { loadWorkspaces, noWorkspace, workspaceSelect } from "../compose/workspaces.js";
import { apiUrl, get, hasStatus, post, remove, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { baseName, bytes, dateTime } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { fileHref, folderHref, go } from "../lib/router.js";
import { acceptDrops, button, downloadButton, fileButton, linkButton } from "../ui/buttons.js";
import { deleteButton, formDialog } from "../ui/dialog.js";
import { field, input } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { emptyState, listRow, titledPage } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { previewBody } from "../ui/preview.js";
import { uploadQueue } from "./uploads.js";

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

/** @param {string} workspace @param {string} parent @param {() => unknown} onMade */
function askForFolder(workspace, parent, onMade) {
  /** @param {Values} values */
  async function make(values) {
    const name = values.name.trim();
    if (/^\.{0,2}$|[/\\]/.test(name)) throw new Error(t("files.badName"));
    try {
      await post(withQuery("/files/folder", { workspace, path: `${parent || "."}/${name}` }));
    } catch (error) {
      throw hasStatus(error, 409) ? new Error(t("common.taken", { name })) : error;
    }
    await onMade();
  }
  const name = field(t("common.name"), input("name", { required: true }));
  formDialog({ title: t("files.newFolder"), submit: t("files.create"), action: make }, name);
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
  const empty = emptyState("folder", t("files.empty"), t("files.emptyText"));
  /** @type {Loaded} */
  const list = pagedList("/files", { workspace, path: folder, limit: 200 }, draw, empty);
  const uploads = uploadQueue(workspace, folder, list.reload);
  const uploader = fileButton(t("files.upload"), uploads.add, { icon: "upload" });
  const newFolder = button(t("files.newFolder"), () => askForFolder(workspace, folder, list.reload), { icon: "plus" });
  const bar = locationBar(workspace, folder, [newFolder, uploader.element]);
  const element = h("div.stack.files", bar, uploads.element, list.element);
  acceptDrops(element, uploader.take);
  return element;
}

/** @param {string} workspace @param {string} path */
async function isFolder(workspace, path) {
  try {
    await get("/files", { workspace, path, limit: 1 });
    return true;
  } catch (error) {
    if (hasStatus(error, 400)) return false;
    throw error;
  }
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
      // A link does not tell whether it leads to a file or to a folder.
      const leadsToFolder = hasStatus(error, 400) && (await isFolder(workspace, path));
      if (!leadsToFolder) throw error;
      if (download.isConnected) location.replace(folderHref(workspace, path));
      return null;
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
      if (!workspaces.current) return noWorkspace(() => go("#/files"));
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
