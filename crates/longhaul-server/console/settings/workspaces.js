import { loadTrust, loadWorkspaces, noWorkspace, workspaceSelect } from "../compose/workspaces.js";
import { put, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dotted } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { go } from "../lib/router.js";
import { isAdmin } from "../lib/session.js";
import { button } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { formDialog } from "../ui/dialog.js";
import { callout, listRow, section } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { statusBadge } from "../ui/status.js";

const GRANTS = /** @type {const} */ (["trusted", "commands", "unconfined", "prefixes", "outside"]);

/** @param {string} workspace @param {Trust} trust @param {() => unknown} reload */
function trustSection(workspace, { untrusted, granted }, reload) {
  const rows = GRANTS.filter((kind) => granted[kind].length).map((kind) =>
    listRow({ title: t(`trust.${kind}`), detail: h("span.mono", granted[kind].join("\n")) }),
  );
  if (granted.network) rows.push(listRow({ title: t("trust.network") }));
  const title = t("trust.revoke");
  const revoke = () =>
    formDialog(
      { title, submit: title, danger: true, action: () => remove("/trust", { workspace }).then(reload) },
      h("p.muted", t("trust.revokeText")),
    );
  const accept = () => put("/trust", { workspace, settings: untrusted }).then(reload);
  const waiting =
    untrusted.length > 0 &&
    h(
      "div.card.stack",
      { "data-errors": true },
      callout("warn", t("trust.waiting")),
      codeBlock(untrusted.join("\n")),
      isAdmin() && h("footer.actions", button(t("trust.accept"), accept)),
    );
  const list = rows.length ? h("div.list", rows) : h("p.muted", t("trust.none"));
  return section({ title: t("trust.title"), actions: rows.length > 0 && button(title, revoke) }, waiting, list);
}

/** @param {string} workspace */
function details(workspace) {
  /** @type {Loaded} */
  const trust = loaded(
    () => loadTrust(workspace),
    (found) => trustSection(workspace, found, trust.reload),
  );
  /** @param {BoardTask} task */
  const draw = ({ id, title, status, holder }) =>
    listRow({ title, detail: dotted(String(id), holder), actions: statusBadge(status) });
  const board = pagedList("/tasks", { workspace }, draw, h("p.muted", t("board.empty")));
  return [trust.element, section({ title: t("board.title") }, board.element)];
}

export function workspaceSettings() {
  return loaded(loadWorkspaces, (workspaces) => {
    if (!workspaces.current) return noWorkspace(() => go("#/settings/workspaces"));
    const body = h("div.contents", details(workspaces.current));
    const actions = workspaceSelect(workspaces, (path) => fill(body, details(path)));
    return [section({ title: t("settings.workspaces"), hint: t("workspace.hint"), actions }), body];
  }).element;
}
