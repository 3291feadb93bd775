// The channels that are sent word of runs, such as a phone's app or a team's chat.
import { path, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dotted } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { deleteButton, formDialog, showDialog } from "../ui/dialog.js";
import { checkbox, field, input, select } from "../ui/forms.js";
import { callout, emptyState, listRow, section } from "../ui/layout.js";
import { pagedList } from "../ui/loading.js";

/** @typedef {"url" | "token" | "secret" | "app_id"} ChannelField */

const OCCASIONS = /** @type {const} */ (["question", "paused", "completed", "failed"]);

/** @satisfies {Record<string, {needs: ChannelField[], optional: ChannelField[]}>} */
const SERVICES = {
  ntfy: { needs: ["url"], optional: ["token"] },
  slack: { needs: ["url"], optional: [] },
  telegram: { needs: ["token"], optional: ["url"] },
  feishu: { needs: ["url"], optional: ["secret"] },
  feishu_app: { needs: ["app_id", "secret"], optional: ["url"] },
  dingtalk: { needs: ["url"], optional: ["secret"] },
  wecom: { needs: ["url"], optional: [] },
  webhook: { needs: ["url"], optional: ["token"] },
};
const SERVICE_NAMES = /** @type {(keyof typeof SERVICES)[]} */ (Object.keys(SERVICES));

/** @param {string} service */
function serviceLabel(service) {
  const known = SERVICE_NAMES.find((name) => name === service);
  return known ? t(`service.${known}`) : service;
}

/** @param {ChannelField} name @param {boolean} required */
function channelField(name, required) {
  const label = t(`channels.${name}`);
  const type = { url: "url", app_id: "text", token: "password", secret: "password" }[name];
  // This keeps a browser from filling in the user's own password.
  const autocomplete = type === "password" ? "new-password" : "off";
  return field(required ? label : t("channels.optional", { label }), input(name, { type, required, autocomplete }));
}

/** @param {() => unknown} onSaved */
function channelDialog(onSaved) {
  const service = select(
    "service",
    SERVICE_NAMES.map((name) => [name, serviceLabel(name)]),
  );
  const name = input("name");
  const details = h("div.stack");
  function showService() {
    const { needs, optional } = SERVICES[SERVICE_NAMES[service.selectedIndex]];
    name.placeholder = service.value;
    fill(
      details,
      needs.map((key) => channelField(key, true)),
      optional.map((key) => channelField(key, false)),
    );
  }
  service.addEventListener("change", showService);
  showService();

  /** @param {Values} values */
  function action(values) {
    /** @param {string} key */
    const text = (key) => values[key]?.trim() || undefined;
    const when = OCCASIONS.filter((occasion) => values[occasion]);
    return post("/channels", {
      name: text("name") ?? values.service,
      service: values.service,
      url: text("url"),
      token: text("token"),
      secret: text("secret"),
      app_id: text("app_id"),
      when: when.length < OCCASIONS.length ? when : undefined,
    }).then(onSaved);
  }
  const occasions = OCCASIONS.map((occasion) => checkbox(occasion, t(`occasion.${occasion}`), true));
  formDialog(
    { title: t("channels.add"), submit: t("common.add"), action },
    h("div.columns", field(t("channels.service"), service), field(t("common.name"), name)),
    details,
    h("fieldset", h("legend", t("channels.when")), h("div.columns.pairs", occasions)),
    h("p.muted", t("channels.private")),
  );
}

/** @param {string} name */
async function testChannel(name) {
  /** @type {{problem: string | null}} */
  const { problem } = await post(path`/channels/${name}/test`);
  if (problem) throw new Error(t("channels.undelivered", { problem }));
  showDialog(name, callout("good", t("channels.sent")));
}

export function channelSettings() {
  /** @param {Channel} channel */
  function draw({ name, service, when, paired_chats, removable, problem }) {
    const occasions = (when ?? OCCASIONS).map((occasion) => t(`occasion.${occasion}`));
    const erase = () => remove(path`/channels/${name}`).then(list.reload);
    const isUnpaired = paired_chats === 0;
    return listRow({
      icon: "bell",
      title: name,
      detail: [
        dotted(serviceLabel(service), ...occasions, !!paired_chats && t("channels.paired", { count: paired_chats })),
        isUnpaired && h("div.warn", t("channels.unpaired", { name })),
      ],
      problem,
      actions: [
        !problem && !isUnpaired && button(t("common.test"), () => testChannel(name)),
        removable && deleteButton(name, t("channels.deleteText"), erase),
      ],
    });
  }
  /** @type {Loaded} */
  const list = pagedList("/channels", {}, draw, emptyState("bell", t("channels.empty")));
  const actions = button(t("channels.add"), () => channelDialog(list.reload), { kind: "primary" });
  return section({ title: t("settings.channels"), hint: t("channels.hint"), actions }, list.element);
}
