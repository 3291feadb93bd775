import { fill, h } from "../lib/dom.js";
import { baseName, oneLine, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError } from "../lib/poll.js";
import { runHref } from "../lib/router.js";
import { questionCard, questionList } from "../run/question.js";
import { findRun, inbox, refreshLive } from "../shell/live.js";
import { passingFocus } from "../ui/focus.js";
import { emptyState, titledPage } from "../ui/layout.js";
import { loadingNote } from "../ui/loading.js";
import { notificationControl } from "../ui/preferences.js";
import { glance, runMarks } from "../ui/status.js";

/** @param {Question} question */
function entry(question) {
  const marks = h("span.contents");
  findRun(question.event.run).then((run) => fill(marks, runMarks(glance(run))), ignoreApiError);
  const source = h(
    "div.inbox-source",
    h("a.clip", { href: runHref(question.event.run) }, oneLine(runTitle(question.task))),
    marks,
    h("span.muted", { title: question.workspace }, baseName(question.workspace)),
  );
  return h("div", source, questionCard(question, refreshLive));
}

/** @param {Route} _route @param {AbortSignal} signal @returns {View} */
export function inboxPage(_route, signal) {
  const list = h("div.stack.loose");
  const waiting = loadingNote();
  const empty = emptyState("inbox", t("inbox.empty"), t("inbox.emptyText"));
  const show = questionList(list, entry);
  inbox.watch((questions) => {
    passingFocus(
      list,
      () => show(questions ?? []),
      () => list.closest("main"),
    );
    waiting.hidden = !!questions;
    empty.hidden = questions?.length !== 0;
  }, signal);
  return { element: titledPage(t("nav.inbox"), notificationControl(), waiting, empty, list) };
}
