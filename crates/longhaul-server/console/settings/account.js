import { get, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compact, dateTime, dotted, money, relative } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { button, copyButton } from "../ui/buttons.js";
import { codeBlock } from "../ui/code.js";
import { deleteButton, formDialog, showDialog } from "../ui/dialog.js";
import { checkbox, field, input, newPassword } from "../ui/forms.js";
import { callout, emptyState, listRow, section } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";

/**
 * What a user has spent this month, against their budget. The server does not count the admin's.
 * @param {User} user
 */
export function spending({ admin, spent, budget }) {
  if (admin) return null;
  const cost = money(spent.cost) + (budget.cost == null ? "" : ` / ${money(budget.cost)}`);
  const tokens = compact(spent.tokens) + (budget.tokens == null ? "" : ` / ${compact(budget.tokens)}`);
  return t("account.spent", { cost, tokens });
}

/** @param {() => unknown} onChanged */
function passwordDialog(onChanged) {
  /** @param {Values} values */
  async function action(values) {
    const keep_tokens = !!values.keep_tokens;
    await post("/password", { ...values, keep_tokens });
    onChanged();
    const tokens = keep_tokens ? t("account.tokensKept") : t("account.tokensRevoked");
    showDialog(title, callout("good", h("p", t("account.changed")), h("p", tokens)));
  }
  const title = t("account.password");
  formDialog(
    { title, submit: t("common.save"), action },
    field(
      t("account.current"),
      input("current", { type: "password", required: true, autocomplete: "current-password" }),
    ),
    field(t("account.new"), newPassword("new"), t("login.passwordHint")),
    h("p.muted", t("account.consequence")),
    checkbox("keep_tokens", t("account.keepTokens")),
  );
}

/** @param {() => unknown} onMade */
function tokenDialog(onMade) {
  /** @param {Values} values */
  async function action({ name }) {
    /** @type {{token: string}} */
    const { token } = await post("/tokens", { name });
    onMade();
    showDialog(name, [h("p.muted", t("tokens.once")), h("div.token", codeBlock(token), copyButton(token))]);
  }
  formDialog(
    { title: t("tokens.new"), submit: t("common.add"), action },
    field(t("common.name"), input("name", { required: true })),
  );
}

export function accountSettings() {
  /** @param {Session} fresh */
  const drawUser = ({ user, needs_owner }) =>
    user &&
    h(
      "div.list",
      listRow({
        icon: "user",
        title: user.name,
        marks: user.admin && badge(t("users.admin")),
        detail: spending(user),
        actions: !needs_owner && button(t("account.password"), () => passwordDialog(tokens.reload)),
      }),
    );
  /** @param {ApiToken} token */
  const drawToken = ({ id, name, created, last_used }) =>
    listRow({
      icon: "key",
      title: name,
      detail: dotted(
        dateTime(created),
        last_used ? t("tokens.used", { time: relative(last_used) }) : t("tokens.unused"),
      ),
      actions: deleteButton(name, t("tokens.deleteText"), () => remove(path`/tokens/${id}`).then(tokens.reload)),
    });
  /** @type {Loaded} */
  const tokens = pagedList("/tokens", {}, drawToken, emptyState("key", t("tokens.empty")));
  return [
    section({ title: t("settings.account") }, loaded(() => get("/session"), drawUser).element),
    section(
      {
        title: t("tokens.title"),
        hint: t("tokens.hint"),
        actions: button(t("tokens.new"), () => tokenDialog(tokens.reload)),
      },
      tokens.element,
    ),
  ];
}
