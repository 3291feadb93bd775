import { loadModels } from "../compose/choices.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { button } from "../ui/buttons.js";
import { deleteButton } from "../ui/dialog.js";
import { callout, listRow, rowOpener, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { keyDialog, localModelDialog, modelTest, providerDialog, saveSettings, serverDialog } from "./model-dialogs.js";
import { rolesForm } from "./model-roles.js";
import { loadEntries, ownServers, reader, removalOf, usesOf } from "./model-settings.js";

/** @param {import("./model-settings.js").Server} server @param {Settings} settings @param {() => unknown} reload */
function serverRow(server, settings, reload) {
  async function remove() {
    const uses = usesOf(server, settings);
    if (uses.length) throw new Error(t("models.serverInUse", { settings: uses.join(", ") }));
    await saveSettings(removalOf(server, settings));
    await reload();
  }
  return listRow({
    title: rowOpener(server.title, () => serverDialog(server, reader(settings), reload)),
    marks: server.hasKey && badge(t("models.hasKey"), "good"),
    detail: server.address,
    actions: isAdmin() && !!server.prefix && deleteButton(server.title, t("models.deleteServer"), remove),
  });
}

/** @param {Provider} provider @param {Models} models @param {Settings} settings @param {() => unknown} reload */
function providerRow(provider, models, settings, reload) {
  const { name, base_url, has_key } = provider;
  const setting = reader(settings);
  const key = `providers.${name}.api_key`;
  const forget = () => saveSettings({ [key]: "" }).then(reload);
  const stored = !!setting(key);
  return listRow({
    title: rowOpener(name, () => keyDialog(models, reload, provider)),
    marks: has_key && badge(t("models.hasKey"), "good"),
    detail: setting(`providers.${name}.base_url`) || base_url,
    actions: stored && deleteButton(key, t("models.deleteKey"), forget),
  });
}

export function modelSettings() {
  let justSaved = false;
  function saved() {
    justSaved = true;
    return content.reload();
  }
  /** @param {[Models, Settings]} data */
  function draw([models, settings]) {
    const test = modelTest(() => ({}));
    const state = models.ready
      ? h(
          "div.list",
          listRow({
            icon: "done",
            title: models.current,
            marks: justSaved && badge(t("common.saved"), "good"),
            detail: t("models.inUse"),
            actions: test.control,
          }),
        )
      : callout("warn", models.problem);
    const actions = [
      isAdmin() && button(t("models.useLocal"), () => localModelDialog(saved)),
      button(t("models.addProvider"), () => providerDialog(models, saved), { kind: "primary" }),
    ];
    const providers = models.providers
      .filter(({ local }) => isAdmin() || !local)
      .toSorted((a, b) => Number(b.has_key) - Number(a.has_key));
    return [
      section({ title: t("settings.models"), actions }, state, test.result, rolesForm(models, settings, saved)),
      section(
        { title: t("models.providers") },
        h(
          "div.list",
          ownServers(models, settings).map((server) => serverRow(server, settings, saved)),
          providers.map((provider) => providerRow(provider, models, settings, saved)),
        ),
      ),
    ];
  }
  /** @type {Loaded} */
  const content = loaded(() => Promise.all([loadModels(), loadEntries()]), draw);
  return content.element;
}
