import { get, getAll, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { personal } from "../lib/storage.js";
import { attempt, button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { field, input, select } from "../ui/forms.js";
import { loaded } from "../ui/loading.js";

/**
 * @param {string} [wanted] By default the one that was last used.
 * @returns {Promise<{all: Workspace[], current: string}>}
 */
export async function loadWorkspaces(wanted) {
  /** @type {Workspace[]} */
  const listed = await getAll("/workspaces");
  // The server lists a folder of the admin's only once it has a run.
  const added = personal.get("added-workspace", /** @type {Workspace | null} */ (null));
  const all = added && !listed.some(({ path }) => path === added.path) ? [...listed, added] : listed;
  const last = personal.get("workspace", "");
  const current = all.find(({ path }) => path === last) ?? all.find((workspace) => workspace.default) ?? all[0];
  return { all, current: wanted ?? current.path };
}

/** @param {HTMLInputElement} path Shows the open folder, and may be typed in. */
function folderBrowser(path) {
  let wanted = "";
  /** @param {string} folder */
  const open = (folder) => {
    wanted = folder;
    return browser.reload();
  };
  /** @param {Folders} listing */
  function draw({ path: here, parent, folders }) {
    if (wanted || !path.value) path.value = here;
    const up = parent !== null && button(t("workspace.up"), () => open(parent), { icon: "up", kind: "quiet" });
    return [
      up,
      folders.map((name) =>
        button(name, () => open(`${here.replace(/[\\/]$/, "")}/${name}`), { icon: "folder", kind: "quiet" }),
      ),
    ];
  }
  /** @type {Loaded} */
  const browser = loaded(() => get("/folders", { path: wanted }), draw);
  return h("div.folder-browser", browser.element);
}

/** @param {(workspace: Workspace) => void} onAdded */
async function addWorkspace(onAdded) {
  /** @param {string} path */
  async function add(path) {
    /** @type {Workspace} */
    const workspace = await post("/workspaces", { path });
    personal.set("added-workspace", workspace);
    onAdded(workspace);
  }
  if (window.longhaulDesktop) {
    const picked = await window.longhaulDesktop.pickFolder();
    return picked ? add(picked) : undefined;
  }
  const path = input("path", { required: true });
  const body = isAdmin()
    ? [field(t("workspace.folder"), path, t("workspace.folderHint")), folderBrowser(path)]
    : field(t("common.name"), path);
  formDialog({ title: t("workspace.add"), submit: t("common.add"), action: (values) => add(values.path.trim()) }, body);
}

/**
 * A select of workspaces, whose last entry adds one.
 * @param {{all: Workspace[], current: string}} workspaces
 * @param {(path: string) => void} [onChange]
 */
export function workspaceSelect({ all, current }, onChange) {
  /** @param {Workspace} workspace */
  const label = ({ name, path }) => (all.some((other) => other.name === name && other.path !== path) ? path : name);
  const options = [...all.map((workspace) => [workspace.path, label(workspace)]), ["", `${t("workspace.add")}…`]];
  if (!all.some(({ path }) => path === current)) options.unshift([current, current]);
  const element = select("workspace", options, current, { "aria-label": t("workspace.label"), title: current });

  /** @param {string} path */
  function choose(path) {
    current = element.value = element.title = path;
    personal.set("workspace", path);
    onChange?.(path);
  }
  /** @param {Workspace} workspace */
  function adopt(workspace) {
    const listed = [...element.options].some(({ value }) => value === workspace.path);
    if (!listed) element.add(h("option", { value: workspace.path }, label(workspace)), element.length - 1);
    choose(workspace.path);
  }
  element.addEventListener("change", () => {
    if (element.value) return choose(element.value);
    element.value = current;
    attempt(element, () => addWorkspace(adopt));
  });
  return element;
}

/** @param {string} workspace @returns {Promise<Trust>} */
export const loadTrust = (workspace) => get("/trust", { workspace });
