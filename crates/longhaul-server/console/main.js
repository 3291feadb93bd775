import { loginEnded, online } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { locale, t } from "./lib/i18n.js";
import { ignoreApiError, sleep } from "./lib/poll.js";
import { refreshSession, session } from "./lib/session.js";
import { keepFor } from "./lib/storage.js";
import { successiveSignals } from "./lib/store.js";
import { coverWithLogin, loginPage } from "./pages/login.js";
import { shell } from "./shell/shell.js";

const nextSignal = successiveSignals();

function draw() {
  const signal = nextSignal();
  const current = session.get();
  document.documentElement.lang = locale.get();
  if (current?.user) keepFor(current.user);
  const banner = h("div.banner", { role: "status" });
  online.watch((reached) => fill(banner, !reached && [h("span.spinner"), t("shell.reconnecting")]), signal);
  fill(document.body, current && (current.user ? shell(current.user, signal) : loginPage(current, signal)), banner);
  if (current?.user) coverWhileLoggedOut(signal);
}

/** @param {AbortSignal} signal */
function coverWhileLoggedOut(signal) {
  const nextCover = successiveSignals(signal);
  loginEnded.watch((ended) => {
    const covering = nextCover();
    if (ended) coverWithLogin(covering);
  }, signal);
}

async function connect() {
  for (;;) {
    await refreshSession().catch(ignoreApiError);
    if (session.get()) return;
    await sleep(2000);
  }
}

locale.watch(draw);
session.watch(draw);
connect();
