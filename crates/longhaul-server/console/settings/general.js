import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { showShortcuts } from "../shell/shortcuts.js";
import { button } from "../ui/buttons.js";
import { listRow, section } from "../ui/layout.js";
import { languageSelect, notificationControl, themeSelect } from "../ui/preferences.js";

export function generalSettings() {
  return section(
    { title: t("settings.general"), hint: t("general.hint") },
    h(
      "div.list",
      listRow({ title: t("preferences.theme"), actions: themeSelect() }),
      listRow({ title: t("preferences.language"), actions: languageSelect() }),
      listRow({
        title: t("general.notifications"),
        detail: t("general.notificationsText"),
        actions: notificationControl(),
      }),
      listRow({ title: t("shortcuts.title"), actions: button(t("common.show"), showShortcuts) }),
    ),
  );
}
