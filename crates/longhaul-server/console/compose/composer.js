import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { store } from "../lib/store.js";
import { acceptDrops, button, fileButton, submitButton } from "../ui/buttons.js";
import { form, messageBox } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

/** @typedef {{file: File, uploads: Map<string, string>}} Attachment With the path that it got in each workspace. */

/** By draft. A file cannot be stored as a draft's text is, so these last until the user logs out or leaves. */
const attachments = store(/** @type {Record<string, Attachment[]>} */ ({}));
session.watch(() => attachments.set({}));

/**
 * The box for a task or a message. Attachments are uploaded when it is sent, since the workspace can change until then.
 * @param {object} options
 * @param {string} options.draftKey
 * @param {string} options.label
 * @param {string} options.submit
 * @param {() => string} options.workspace
 * @param {(text: string, attachments: string[], values: Values) => Promise<unknown>} options.send
 * @param {(values: Values) => boolean} [options.needsNoText] Whether the other fields say enough.
 * @param {Child} [options.tools] Beside the attach button.
 * @param {Child} [options.actions] Beside the send button.
 * @param {Child} [options.below] More fields of the same form.
 * @param {AbortSignal} signal
 */
export function composer({ draftKey, label, submit, workspace, send, needsNoText, tools, actions, below }, signal) {
  const { box, clear } = messageBox(draftKey, label);
  const chips = h("div.chips");
  const attached = () => attachments.get()[draftKey] ?? [];
  /** @param {Attachment[]} list */
  const setAttached = (list) => attachments.set({ ...attachments.get(), [draftKey]: list });
  attachments.watch(() => fill(chips, attached().map(chip)), signal);

  /** @param {Attachment[]} gone */
  const drop = (gone) => setAttached(attached().filter((attachment) => !gone.includes(attachment)));

  /** @param {Attachment} attachment */
  function chip(attachment) {
    const { file } = attachment;
    const detach = () => {
      drop([attachment]);
      box.focus();
    };
    return h(
      "span.chip",
      icon("file"),
      h("span.clip", file.name),
      button(t("composer.detach", { name: file.name }), detach, { icon: "close", bare: true }),
    );
  }

  /** @param {File[]} chosen */
  function addFiles(chosen) {
    setAttached([...attached(), ...chosen.map((file) => ({ file, uploads: new Map() }))]);
  }

  /** @param {Values} values */
  async function submitMessage(values) {
    const text = box.value;
    if (!text.trim() && !needsNoText?.(values)) return box.focus();
    const place = workspace();
    const sending = attached();
    const paths = [];
    for (const { file, uploads } of sending) {
      // A second attempt does not upload it again.
      const path = uploads.get(place) ?? (await upload(place, "attachments", file));
      uploads.set(place, path);
      paths.push(path);
    }
    await send(text.trim(), paths, values);
    drop(sending);
    clear(text);
  }

  const attach = fileButton(t("composer.attach"), addFiles, { icon: "attach", bare: true });
  const bar = h(
    "div.composer-bar",
    h("div.composer-tools", attach.element, tools),
    actions,
    submitButton(submit, { icon: "up", bare: true }),
  );
  const frame = h("div.composer", chips, box, bar);
  acceptDrops(frame, attach.take);
  box.addEventListener("paste", (event) => {
    // Office programs put a picture of the selection beside its text.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/html")) return;
    event.preventDefault();
    attach.take(event.clipboardData.files);
  });
  return { element: form(submitMessage, frame, below && h("footer.stack", below)), box };
}
