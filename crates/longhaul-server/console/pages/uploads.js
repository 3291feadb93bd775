import { hasStatus, put, remove, upload } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { baseName } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { store } from "../lib/store.js";
import { button } from "../ui/buttons.js";
import { listRow, section } from "../ui/layout.js";
import { badge } from "../ui/status.js";

/**
 * @typedef {object} Upload
 * @property {File} file
 * @property {keyof typeof TONES} state
 * @property {string} [path] Where it was saved.
 * @property {string} [problem]
 */

const TONES = { waiting: "busy", saved: "good", renamed: "warn", replaced: "good", refused: "bad" };

/** A dropped folder looks like a file, and sending it would fail as if the server were down. @param {File} file */
async function checkReadable(file) {
  const reader = file.stream().getReader();
  try {
    await reader.read();
  } catch {
    throw new Error(t("upload.unreadable"));
  }
  await reader.cancel();
}

/**
 * Uploads files to `folder` one after another, and lists what came of each.
 * @param {string} workspace
 * @param {string} folder
 * @param {() => unknown} onChange Is called when the folder has changed.
 */
export function uploadQueue(workspace, folder, onChange) {
  const uploads = store(/** @type {Upload[]} */ ([]));
  /** @param {Upload} outcome */
  const settle = (outcome) => uploads.set(uploads.get().map((old) => (old.file === outcome.file ? outcome : old)));
  const nextWaiting = () => uploads.get().find(({ state }) => state === "waiting");

  /** @param {File} file @returns {Promise<Upload>} */
  async function send(file) {
    try {
      await checkReadable(file);
      const path = await upload(workspace, folder, file);
      return { file, path, state: baseName(path) === file.name ? "saved" : "renamed" };
    } catch (error) {
      const problem = hasStatus(error, 403) ? t("upload.protected") : /** @type {Error} */ (error).message;
      return { file, state: "refused", problem };
    }
  }

  async function sendWaiting() {
    for (let next = nextWaiting(); next; next = nextWaiting()) settle(await send(next.file));
    onChange();
  }

  /** It returns at once, so that more files can be added while these are on their way. @param {File[]} files */
  function add(files) {
    const isSending = nextWaiting() !== undefined;
    /** @type {Upload[]} */
    const added = files.map((file) => ({ file, state: "waiting" }));
    uploads.set([...uploads.get(), ...added]);
    if (!isSending) void sendWaiting();
  }

  /** The numbered copy goes last, so that a failure loses nothing. @param {Upload} renamed */
  async function replaceOld({ file, path: copy }) {
    const path = folder ? `${folder}/${file.name}` : file.name;
    await put("/files/content", file, { workspace, path, replace: true });
    await remove("/files/content", { workspace, path: copy });
    settle({ file, path, state: "replaced" });
    onChange();
  }

  /** @param {Upload} entry */
  function draw(entry) {
    const { file, state, path = "", problem } = entry;
    const isRenamed = state === "renamed";
    return listRow({
      title: h("span.clip", file.name),
      marks: badge(t(`upload.${state}`), TONES[state]),
      detail: isRenamed && t("upload.clash", { name: baseName(path) }),
      problem,
      actions: isRenamed && button(t("upload.replace"), () => replaceOld(entry)),
    });
  }

  const list = h("div.list", { role: "log", "aria-label": t("upload.title") });
  const clear = button(t("upload.clear"), () => uploads.set(uploads.get().filter(({ state }) => state === "waiting")));
  const element = section({ title: t("upload.title"), actions: clear }, list);
  const showRows = keyedList(list, { key: (entry) => entry.file, draw, version: (entry) => entry.state });
  uploads.watch((entries) => {
    showRows(entries);
    element.hidden = entries.length === 0;
  });
  return { element, add };
}
