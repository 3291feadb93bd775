import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { currentRoute } from "../lib/router.js";
import { refreshSession } from "../lib/session.js";
import { submitButton } from "../ui/buttons.js";
import { field, form, input, newPassword } from "../ui/forms.js";
import { languageSelect, themeSelect } from "../ui/preferences.js";

/** @param {"login" | "register" | "setup"} mode @param {object} [extra] More of the request's body. */
function credentials(mode, extra) {
  const name = input("name", { required: true, autocomplete: "username" });
  queueMicrotask(() => name.focus());
  const password =
    mode === "login"
      ? field(
          t("login.password"),
          input("password", { type: "password", required: true, autocomplete: "current-password" }),
        )
      : field(t("login.password"), newPassword("password"), t("login.passwordHint"));
  /** @param {Values} values */
  async function enter(values) {
    await post(`/${mode}`, { ...extra, name: values.name.trim(), password: values.password });
    await refreshSession();
  }
  const submit = mode === "login" ? t("login.submit") : t("login.create");
  return [
    h("h1", t(`login.${mode}Title`)),
    h("p.muted", t(`login.${mode}Text`)),
    form(enter, field(t("login.name"), name), password, h("footer.stack", submitButton(submit))),
  ];
}

/** @param {Session} session */
function content({ needs_owner, registration }) {
  const [page, code] = currentRoute().parts;
  if (needs_owner && page === "setup" && code) return credentials("setup", { code });
  if (needs_owner) {
    return [h("h1", t("login.noOwner")), h("p.muted", t("login.noOwnerText"))];
  }
  if (registration && page === "register") return [credentials("register"), h("a", { href: "#/" }, t("login.toLogin"))];
  return [credentials("login"), registration && h("a", { href: "#/register" }, t("login.registerTitle"))];
}

/** @param {Session} session @param {AbortSignal} signal */
export function loginPage(session, signal) {
  const card = h("div.login-card");
  const draw = () => fill(card, h("img", { src: "/console/icon.svg", alt: "Longhaul" }), content(session));
  addEventListener("hashchange", draw, { signal });
  document.title = "Longhaul";
  draw();
  return h("main.login", card, h("footer.actions.subtle", languageSelect(), themeSelect()));
}
