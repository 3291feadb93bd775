import { loadSystem } from "../compose/choices.js";
import { systemTree } from "../compose/system-tree.js";
import { hasStatus, path, post, put, remove, saveNamed } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { personal } from "../lib/storage.js";
import { button } from "../ui/buttons.js";
import { linesView, textLines } from "../ui/code.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { codeArea, field, input } from "../ui/forms.js";
import { callout, listRow, rowOpener, section } from "../ui/layout.js";
import { pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { deleteDependency } from "./deleting.js";
import { overtakenEdit } from "./overtaken.js";

const KINDS = /** @type {const} */ ([
  "one agent",
  "hierarchy",
  "blackboard",
  "debate",
  "pipeline",
  "supervisor",
  "vote",
]);

/** @param {string} kind */
function kindName(kind) {
  const known = KINDS.find((name) => name === kind);
  return known ? t(`kind.${known}`) : kind;
}

const TEMPLATE = `description: Drafts a text, and has its facts checked.
agents:
  writer:
    prompt: You write short, plain texts. Ask the researcher for any fact that you need.
    tools: [read, write_file, researcher]
  researcher:
    description: Finds facts in the workspace's files.
    prompt: You answer from the files, and name your sources.
    tools: [read]
`;

/**
 * A system that exists has a `revision`.
 * @param {{name: string, source: string, revision?: string, problem?: string | null}} start
 * @param {() => unknown} onSaved
 */
function editor({ name, source, revision, problem }, onSaved) {
  // Escape closes a dialog at once, so the text is kept as a draft until it is saved.
  const draftKey = `system:${name}`;
  /** @type {{source: string, text: string, overtaken?: string}} */
  const draft = personal.get(draftKey, { source, text: source });
  const isCurrent = draft.source === source;
  const overtaken = isCurrent ? draft.overtaken : draft.text;
  const nameBox = input("name", { required: true, value: name, readonly: !!revision });
  const text = codeArea("source", { required: true, rows: 18, value: isCurrent ? draft.text : source });
  const result = h("div.contents", problem && callout("bad", problem));
  text.addEventListener("input", () => {
    personal.set(draftKey, { source, text: text.value, overtaken });
    fill(result);
  });
  async function check() {
    if (!nameBox.reportValidity()) return;
    /** @type {{problems: string[]}} */
    const { problems } = await post("/scenario-checks", { name: nameBox.value.trim(), source: text.value, revision });
    fill(result, problems.length ? callout("bad", problems.join("\n")) : callout("good", t("systems.sound")));
  }
  async function action() {
    try {
      if (revision) await put(path`/scenarios/${name}`, { source: text.value, revision });
      else await saveNamed("/scenarios", nameBox.value.trim(), { source: text.value }, true);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      // The draft brings this edit along, beside the version that has been saved meanwhile.
      personal.set(draftKey, { source, text: text.value });
      return editSystem(name, onSaved);
    }
    personal.set(draftKey, null);
    await onSaved();
  }
  const title = revision ? name : t("systems.new");
  formDialog(
    { title, submit: t("common.save"), wide: true, action, extra: button(t("systems.check"), check) },
    field(t("common.name"), nameBox),
    overtaken !== undefined && overtakenEdit(overtaken),
    field(t("systems.source"), text),
    result,
  );
}

/** @param {string} name @param {() => unknown} onSaved @returns {Promise<void>} */
async function editSystem(name, onSaved) {
  editor(await loadSystem(name), onSaved);
}

/** @param {string} name @param {() => unknown} onSaved */
async function showSystem(name, onSaved) {
  const system = await loadSystem(name);
  const copy = button(t("systems.copy"), () => {
    dialog.close();
    editor({ name: `${name}-copy`, source: system.source }, onSaved);
  });
  const dialog = showDialog(
    name,
    [systemTree(system), linesView(textLines(system.source, "same")), h("footer.actions", copy)],
    { wide: true },
  );
}

export function systemSettings() {
  /** @param {SystemSummary} system */
  function draw({ name, description, kind, origin, editable, problem }) {
    const canEdit = editable || origin === "workspace";
    const edit = () => editSystem(name, list.reload);
    const erase = () => remove(path`/scenarios/${name}`).then(list.reload);
    return listRow({
      title: rowOpener(name, problem && canEdit ? edit : () => showSystem(name, list.reload)),
      marks: [!problem && badge(kindName(kind)), badge(t(`origin.${origin}`))],
      detail: description,
      problem,
      actions: [
        canEdit && button(t("common.edit"), edit, { icon: "edit", bare: true }),
        editable && deleteDependency("scenario", name, t("systems.deleteText"), erase),
      ],
    });
  }
  /** @type {Loaded} */
  const list = pagedList("/scenarios", {}, draw, null);
  const actions = button(t("systems.new"), () => editor({ name: "", source: TEMPLATE }, list.reload), {
    kind: "primary",
  });
  return section({ title: t("settings.systems"), hint: t("systems.hint"), actions }, list.element);
}
