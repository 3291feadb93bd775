import { get, path, post, put, remove, saveNamed } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { codeArea, field, input, select } from "../ui/forms.js";
import { callout, emptyState, listRow, section } from "../ui/layout.js";
import { pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { deleteDependency } from "./deleting.js";
import { loginButtons } from "./mcp-login.js";
import { mcpMistakes } from "./mcp-mending.js";

/** An address, a variable that holds one, or the placeholder for the saved one. */
const ADDRESS = String.raw`\s*(https?://|\$\{|saved-secret-).+`;

/** @param {string} text */
const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {string} text @param {string} separator @returns {Values} */
function pairsOf(text, separator) {
  const pairs = linesOf(text).map((line, index) => {
    const at = line.indexOf(separator);
    if (at < 1) throw new Error(t("mcp.badLine", { line: index + 1, separator }));
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });
  return Object.fromEntries(pairs);
}

/** @param {Values | undefined} pairs @param {string} separator */
const pairLines = (pairs, separator) =>
  Object.entries(pairs ?? {})
    .map((pair) => pair.join(separator))
    .join("\n");

/** @param {() => unknown} onSaved @param {McpDefinition & {name: string}} [server] */
function serverDialog(onSaved, server) {
  const kind = select(
    "kind",
    [
      ["local", t("mcp.local")],
      ["remote", t("mcp.remote")],
    ],
    server?.url ? "remote" : "local",
  );
  const perLine = t("mcp.perLine");
  const local = h(
    "fieldset.stack",
    field(t("mcp.command"), input("command", { required: true, value: server?.command }), t("mcp.unconfined")),
    field(t("mcp.args"), codeArea("args", { value: server?.args.join("\n") }), perLine),
    field(t("mcp.env"), codeArea("env", { placeholder: "NAME=value", value: pairLines(server?.env, "=") }), perLine),
  );
  const remote = h(
    "fieldset.stack",
    field(
      t("models.address"),
      input("url", { inputmode: "url", required: true, pattern: ADDRESS, value: server?.url }),
    ),
    field(
      t("mcp.headers"),
      codeArea("headers", { placeholder: "Authorization: Bearer …", value: pairLines(server?.headers, ": ") }),
      perLine,
    ),
  );
  function showKind() {
    local.hidden = local.disabled = kind.value !== "local";
    remote.hidden = remote.disabled = !local.hidden;
  }
  kind.addEventListener("change", showKind);
  showKind();
  /** @param {Values} values */
  function action({ name, command, args, env, url, headers }) {
    const body = local.hidden
      ? { url: url.trim(), headers: pairsOf(headers, ":") }
      : { command: command.trim(), args: linesOf(args), env: pairsOf(env, "=") };
    if (!server) return saveNamed("/mcp", name.trim(), body, true).then(onSaved);
    return put(path`/mcp/${server.name}`, { ...body, revision: server.revision }).then(onSaved);
  }
  formDialog(
    { title: server?.name ?? t("mcp.add"), submit: t("common.save"), action },
    server && callout("info", t("mcp.keeps")),
    h(
      "div.columns",
      field(t("common.name"), input("name", { required: true, value: server?.name, readonly: !!server })),
      field(t("mcp.kind"), kind),
    ),
    local,
    remote,
  );
}

/** @param {string} name */
async function testServer(name) {
  /** @type {McpReport} */
  const { tools, problem } = await post(path`/mcp/${name}/test`);
  if (problem) throw new Error(problem);
  const rows = tools.map(([title, detail]) => listRow({ icon: "tool", title, detail }));
  showDialog(name, [callout("good", t("mcp.works", { count: tools.length })), h("div.list", rows)]);
}

export function mcpSettings() {
  /** @param {McpServer} server */
  function draw(server) {
    const { name, command, remote, disabled, editable } = server;
    async function edit() {
      /** @type {McpDefinition} */
      const definition = await get(path`/mcp/${name}`);
      serverDialog(list.reload, { ...definition, name });
    }
    const erase = () => remove(path`/mcp/${name}`).then(list.reload);
    return listRow({
      icon: remote ? "globe" : "plug",
      title: name,
      marks: [disabled && badge(t("users.disabled")), server.signed_in && badge(t("mcp.signedIn"), "good")],
      detail: remote ? t("mcp.remote") : command,
      actions: [
        loginButtons(server, list.reload),
        button(t("common.test"), () => testServer(name)),
        editable && [
          button(t("common.edit"), edit, { icon: "edit", bare: true }),
          deleteDependency("mcp", name, t("mcp.deleteText"), erase),
        ],
      ],
    });
  }
  /** @type {Loaded} */
  const list = pagedList("/mcp", {}, draw, emptyState("plug", t("mcp.empty")));
  const reload = () => Promise.all([list.reload(), mistakes.reload()]);
  /** @type {Loaded} */
  const mistakes = mcpMistakes(reload);
  const actions = button(t("mcp.add"), () => serverDialog(reload), { kind: "primary" });
  return section({ title: t("settings.mcp"), hint: t("mcp.hint"), actions }, mistakes.element, list.element);
}
