import { getAll, patch, path, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { baseName, dateTime, dotted, oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { poll } from "../lib/poll.js";
import { runHref } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { deleteButton } from "../ui/dialog.js";
import { emptyState, listRow, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { addSchedule, editSchedule } from "./schedule-dialogs.js";

const POLL_MS = 2000;

/** @returns {Promise<Schedule[]>} */
const loadSchedules = () => getAll("/schedules");

/** @param {Schedule} schedule @param {() => unknown} refresh */
function scheduleRow({ id, task, workspace, when, next, paused, last_run, problem }, refresh) {
  const route = path`/schedules/${id}`;
  const toggle = () => patch(route, { paused: !paused }).then(refresh);
  const isOver = !paused && !next;
  return listRow({
    icon: "clock",
    title: h("span.clip", { title: task }, oneLine(task)),
    marks: [paused && badge(t("status.paused")), isOver && badge(t("schedules.over"))],
    detail: [
      dotted(when, baseName(workspace), next && t("schedules.next", { time: dateTime(next) })),
      last_run && [" · ", h("a", { href: runHref(last_run) }, t("schedules.lastRun"))],
    ],
    problem,
    actions: [
      !isOver &&
        button(paused ? t("stopped.resume") : t("replay.pause"), toggle, {
          icon: paused ? "play" : "pause",
          bare: true,
        }),
      button(t("common.edit"), () => editSchedule(id, refresh), { icon: "edit", bare: true }),
      deleteButton(oneLine(task).slice(0, 60), t("schedules.deleteText"), () => remove(route).then(refresh)),
    ],
  });
}

/** @param {AbortSignal} signal */
export function scheduleSettings(signal) {
  const list = h("div.list");
  const empty = emptyState("clock", t("schedules.empty"));
  /** @type {(schedules: Schedule[]) => void} */
  const showRows = keyedList(list, { key: ({ id }) => id, draw: (schedule) => scheduleRow(schedule, refresh) });

  /** @param {Schedule[]} schedules */
  function show(schedules) {
    showRows(schedules);
    list.hidden = schedules.length === 0;
    empty.hidden = !list.hidden;
    return [list, empty];
  }
  const content = loaded(loadSchedules, show);
  // Schedules fire, and agents and other tabs change them, while this page is open.
  const refresh = poll(() => loadSchedules().then(show), { every: POLL_MS, signal });

  const actions = button(t("schedules.add"), () => addSchedule(refresh), { kind: "primary" });
  return section({ title: t("settings.schedules"), hint: t("schedules.hint"), actions }, content.element);
}
