// Says which servers a mistake in mcp.json keeps from being used, and opens the file's text to mend it.
import { get, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { codeArea, field } from "../ui/forms.js";
import { callout } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";

const FILE = "mcp.json";

/** @returns {Promise<{problems: string[], text: string | null, revision: string}>} */
const loadMistakes = () => get("/mcp-file");

/** @param {string[]} problems */
const problemNote = (problems) =>
  callout(
    "bad",
    problems.map((problem) => h("p", `${FILE}: ${problem}`)),
  );

/** @param {() => unknown} onSaved */
async function mendingDialog(onSaved) {
  const { problems, text, revision } = await loadMistakes();
  if (text === null) return onSaved();
  /** @param {Values} values */
  const action = (values) => put("/mcp-file", { text: values.text, revision }).then(onSaved);
  formDialog(
    { title: t("mcp.mend"), submit: t("common.save"), action, wide: true },
    problemNote(problems),
    field(FILE, codeArea("text", { value: text, rows: 18 }), t("yaml.hint")),
  );
}

/** @param {() => unknown} onSaved */
export function mcpMistakes(onSaved) {
  const mend = () => button(t("mcp.mend"), () => mendingDialog(onSaved));
  return loaded(
    loadMistakes,
    ({ problems }) => problems.length > 0 && [problemNote(problems), h("div.actions", mend())],
  );
}
