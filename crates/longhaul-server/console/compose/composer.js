import { upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { acceptDrops, button, fileButton, submitButton } from "../ui/buttons.js";
import { form, messageBox } from "../ui/forms.js";
import { icon } from "../ui/icons.js";

/**
 * The box for a task or a message. Attachments are uploaded when it is sent, since the workspace can change until then.
 * @param {object} options
 * @param {string} options.draftKey
 * @param {string} options.label
 * @param {string} options.submit
 * @param {() => string} options.workspace
 * @param {(text: string, attachments: string[], values: Values) => Promise<unknown>} options.send
 * @param {Child} [options.tools] Beside the attach button.
 * @param {Child} [options.actions] Beside the send button.
 * @param {Child} [options.below] More fields of the same form.
 */
export function composer({ draftKey, label, submit, workspace, send, tools, actions, below }) {
  const { box, clear } = messageBox(draftKey, label);
  const chips = h("div.chips");
  /**
   * With the path that each got in a workspace, so that a second attempt does not upload it again.
   * @type {Map<File, Map<string, string>>}
   */
  const files = new Map();
  const drawChips = () => fill(chips, [...files.keys()].map(chip));

  /** @param {File} file */
  function chip(file) {
    const detach = () => {
      files.delete(file);
      drawChips();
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
    for (const file of chosen) files.set(file, new Map());
    drawChips();
  }

  /** @param {Values} values */
  async function submitMessage(values) {
    const text = box.value;
    if (!text.trim()) return box.focus();
    const [place, sending] = [workspace(), [...files]];
    const paths = [];
    for (const [file, uploads] of sending) {
      const path = uploads.get(place) ?? (await upload(place, "attachments", file));
      uploads.set(place, path);
      paths.push(path);
    }
    await send(text.trim(), paths, values);
    for (const [file] of sending) files.delete(file);
    drawChips();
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
