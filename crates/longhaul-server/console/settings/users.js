import { get, patch, path, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isOverBudget } from "../lib/session.js";
import { button } from "../ui/buttons.js";
import { deleteButton, formDialog } from "../ui/dialog.js";
import { checkbox, field, input, newPassword, numberInput, optionalNumber } from "../ui/forms.js";
import { listRow, section } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { spending } from "./account.js";

/**
 * Adds a user, or edits `user`.
 * @param {() => unknown} onSaved
 * @param {User} [user]
 */
function userDialog(onSaved, user) {
  /** @param {Values} values */
  function action({ name, password, cost, tokens, server_keys, disabled }) {
    const common = {
      password: password || undefined,
      server_keys: !!server_keys,
      budget: { cost: optionalNumber(cost) ?? null, tokens: optionalNumber(tokens) ?? null },
    };
    const saving = user
      ? patch(path`/users/${user.id}`, { ...common, disabled: !!disabled })
      : post("/users", { ...common, name: name.trim() });
    return saving.then(onSaved);
  }
  const placeholder = t("users.noLimit");
  formDialog(
    { title: user?.name ?? t("users.add"), submit: t("common.save"), action },
    !user && field(t("login.name"), input("name", { required: true })),
    field(
      user ? t("account.new") : t("login.password"),
      newPassword("password", { required: !user, placeholder: user && t("options.unchanged") }),
      user ? t("users.passwordHint") : t("login.passwordHint"),
    ),
    h(
      "fieldset",
      h("legend", t("users.budget")),
      h(
        "div.columns",
        field(t("choices.cost"), numberInput("cost", { min: 0, step: "any", value: user?.budget.cost, placeholder })),
        field(t("usage.tokens"), numberInput("tokens", { min: 0, value: user?.budget.tokens, placeholder })),
      ),
    ),
    checkbox("server_keys", t("users.serverKeys"), user?.server_keys),
    user && checkbox("disabled", t("users.disable"), user.disabled),
  );
}

/** @param {Session} fresh @param {() => unknown} reload */
function registrationRow({ registration }, reload) {
  const toggle = () => put("/registration", { open: !registration }).then(reload);
  const row = listRow({
    title: t("users.registration"),
    detail: registration ? t("users.open") : t("users.closed"),
    actions: button(registration ? t("users.turnOff") : t("users.turnOn"), toggle),
  });
  return h("div.list", row);
}

export function userSettings() {
  /** @param {User} user */
  const draw = (user) =>
    listRow({
      icon: "user",
      title: user.name,
      marks: [
        user.admin ? badge(t("users.admin")) : user.server_keys && badge(t("users.usesKeys")),
        user.disabled && badge(t("users.disabled"), "warn"),
        isOverBudget(user) && badge(t("users.overBudget"), "warn", t("users.overBudgetHint")),
      ],
      detail: spending(user),
      actions: !user.admin && [
        button(t("common.edit"), () => userDialog(list.reload, user), { icon: "edit", bare: true }),
        deleteButton(user.name, t("users.deleteText"), () => remove(path`/users/${user.id}`).then(list.reload)),
      ],
    });
  /** @type {Loaded} */
  const list = pagedList("/users", {}, draw, null);
  /** @type {Loaded} */
  const registration = loaded(
    () => get("/session"),
    (/** @type {Session} */ fresh) => registrationRow(fresh, registration.reload),
  );
  const actions = button(t("users.add"), () => userDialog(list.reload), { kind: "primary" });
  return section({ title: t("settings.users"), hint: t("users.hint"), actions }, list.element, registration.element);
}
