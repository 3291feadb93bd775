import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError, poll } from "../lib/poll.js";
import { currentRoute } from "../lib/router.js";
import { refreshSession } from "../lib/session.js";
import { submitButton } from "../ui/buttons.js";
import { field, form, input, newPassword } from "../ui/forms.js";
import { languageSelect, themeSelect } from "../ui/preferences.js";

const ROUTES = { login: "/login", register: "/register", reset: "/setup", setup: "/setup" };
const SUBMIT_LABELS = /** @type {const} */ ({
  login: "login.submit",
  register: "login.create",
  reset: "common.save",
  setup: "login.create",
});
const SESSION_POLL_MS = 2000;

/** All tabs share one cookie, so a login in any of them decides whom the others act for. */
const logins = new BroadcastChannel("logins");
logins.addEventListener("message", () => refreshSession().catch(ignoreApiError));

/** @param {keyof typeof ROUTES} mode @param {object} [extra] More of the request's body. */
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
    await post(ROUTES[mode], { ...extra, name: values.name.trim(), password: values.password });
    logins.postMessage(null);
    await refreshSession();
  }
  const submit = t(SUBMIT_LABELS[mode]);
  return [
    h("h1", t(`login.${mode}Title`)),
    h("p.muted", t(`login.${mode}Text`)),
    form(enter, field(t("login.name"), name), password, h("footer.stack", submitButton(submit))),
  ];
}

/** @param {Session} session */
function content({ needs_owner, setup_open, registration }) {
  const [page, code] = currentRoute().parts;
  const hasLink = page === "setup" && code;
  if (hasLink && needs_owner) return credentials("setup", { code });
  if (hasLink && setup_open) return credentials("reset", { code });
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

/**
 * Covers the console with the login form, until `signal` ends. The page stays beneath it, with all that is unsaved.
 * @param {AbortSignal} signal
 */
export function coverWithLogin(signal) {
  const cover = h("dialog.login-cover", { "aria-label": t("login.loginTitle") });
  // Esc closes any dialog.
  cover.addEventListener("close", () => cover.showModal(), { signal });
  signal.addEventListener("abort", () => {
    cover.close();
    cover.remove();
  });
  document.body.append(cover);
  cover.showModal();

  async function check() {
    /** @type {Session} */
    const fresh = await get("/session");
    if (signal.aborted) return;
    // A link can log in too, and no tab is told of that.
    if (fresh.user) await refreshSession();
    else if (!cover.hasChildNodes()) fill(cover, loginPage(fresh, signal));
  }
  poll(check, { every: SESSION_POLL_MS, signal });
}
