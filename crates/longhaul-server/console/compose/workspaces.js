import { get, getAll, hasStatus, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { personal } from "../lib/storage.js";
import { attempt, button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { field, input, select } from "../ui/forms.js";
import { emptyState } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";

/** The value of the entry that adds a workspace. No whole path looks like it. */
const ADD = "+";

/**
 * The server lists a folder of the admin's only once it has a run, so the one that was last added is kept here.
 * @param {Workspace[]} listed
 */
async function withAdded(listed) {
  const added = personal.get("added-workspace", /** @type {Workspace | null} */ (null));
  if (!added || listed.some(({ path }) => path === added.path)) return listed;
  try {
    await get("/folders", { path: added.path });
    return [...listed, added];
  } catch (error) {
    if (hasStatus(error, 0)) throw error;
    personal.set("added-workspace", null);
    return listed;
  }
}

/**
 * `current` is empty if every folder is gone. `lost` is the one that was last used, if that is gone.
 * @param {string} [wanted] By default the one that was last used.
 * @returns {Promise<{all: Workspace[], current: string, lost: string}>}
 */
export async function loadWorkspaces(wanted) {
  const all = await withAdded(await getAll("/workspaces"));
  const last = personal.get("workspace", "");
  const kept = all.find(({ path }) => path === last);
  const current = kept ?? all.find((workspace) => workspace.default) ?? all.at(0);
  return { all, current: wanted ?? current?.path ?? "", lost: kept ? "" : last };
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
    personal.set("workspace", workspace.path);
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
 * Stands in for what needs a workspace, when there is none.
 * @param {() => unknown} onAdded
 */
export function noWorkspace(onAdded) {
  const add = button(t("workspace.choose"), () => addWorkspace(onAdded), { kind: "primary" });
  return emptyState("folder", t("workspace.gone"), t("workspace.goneText"), add);
}

/**
 * A select of workspaces, whose last entry adds one.
 * @param {{all: Workspace[], current: string}} workspaces
 * @param {(path: string) => void} [onChange]
 */
export function workspaceSelect({ all, current }, onChange) {
  /** @param {Workspace} workspace */
  const label = ({ name, path }) => (all.some((other) => other.name === name && other.path !== path) ? path : name);
  const options = [...all.map((workspace) => [workspace.path, label(workspace)]), [ADD, `${t("workspace.add")}…`]];
  if (!all.some(({ path }) => path === current)) options.unshift([current, current || t("workspace.gone")]);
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
    if (element.value !== ADD) return choose(element.value);
    element.value = current;
    attempt(element, () => addWorkspace(adopt));
  });
  return element;
}

/** @param {string} workspace @returns {Promise<Trust>} */
export const loadTrust = (workspace) => get("/trust", { workspace });
