import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { listRow, section } from "../ui/layout.js";
import { pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";

const TONES = { ok: "good", note: "idle", problem: "bad" };

export function doctorSettings() {
  /** @param {Finding} finding */
  const draw = ({ level, topic, text }) =>
    listRow({ title: topic, detail: text, actions: badge(t(`doctor.${level}`), TONES[level]) });
  const list = pagedList("/doctor", {}, draw, null);
  return section(
    { title: t("settings.doctor"), hint: t("doctor.hint"), actions: button(t("common.refresh"), list.reload) },
    list.element,
  );
}
