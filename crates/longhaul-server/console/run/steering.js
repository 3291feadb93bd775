import { composer } from "../compose/composer.js";
import { post, postOnce } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { button } from "../ui/buttons.js";
import { isFinal } from "../ui/status.js";
import { optionsDialog } from "./options.js";

/** @param {Status} status @param {Question[]} questions */
function invitation(status, questions) {
  if (questions.length) return t("composer.waiting");
  if (status === "running") return t("composer.steer");
  return isFinal(status) ? t("composer.followUp") : t("composer.resume");
}

/**
 * The box under a conversation.
 * @param {RunModel} model
 * @param {() => void} onSent
 * @param {AbortSignal} signal
 */
export function steering(model, onSent, signal) {
  const options = button(t("options.title"), () => optionsDialog(model), { icon: "sliders", bare: true });
  const stop = button(t("composer.stop"), () => post(`${model.base}/cancel`).then(model.refresh), { icon: "stop" });
  const { element, box } = composer(
    {
      draftKey: `draft:${model.id}`,
      label: t("composer.message"),
      submit: t("composer.send"),
      workspace: () => model.workspace,
      tools: options,
      actions: stop,
      async send(text, attachments) {
        // A message can answer the agent's question, but only one that is on the page.
        const seen = Math.max(0, ...model.questions.get().map(({ event }) => event.seq ?? 0));
        await postOnce(`${model.base}/send`, { text, attachments }, { seen });
        onSent();
        model.refresh();
      },
    },
    signal,
  );
  model.run.watch((run) => {
    stop.hidden = run.status !== "running" && run.status !== "waiting";
    box.placeholder = invitation(run.status, model.questions.get());
  }, signal);
  return { element: h("div.dock", element), input: box };
}
