import { hasStatus, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime, dotted, oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { isPlan, questionKey, questionTitle } from "../shell/live.js";
import { button, submitButton } from "../ui/buttons.js";
import { codeBlock, isPatch, linesView, patchLines } from "../ui/code.js";
import { formDialog } from "../ui/dialog.js";
import { field, form, input, messageBox } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { markdown } from "../ui/markdown.js";
import { badge } from "../ui/status.js";

/**
 * A command is shown exactly as it will run, even if it holds something like a diff.
 * @param {EventOf<"question">} event
 */
const isDiff = ({ tool, text }) => /^(write|edit)_/.test(tool ?? "") && isPatch(text);

/**
 * What an approval is about: the file that changes, the command, or another tool's request.
 * @param {EventOf<"question">} event
 */
export function questionSubject(event) {
  if (event.tool === "shell") return event.text;
  return dotted(event.tool, isDiff(event) ? /^\+\+\+ (.*)/m.exec(event.text)?.[1] : event.text);
}

/** @param {EventOf<"question">} event @param {string} workspace */
export function questionBody(event, workspace) {
  if (event.kind !== "approval" || isPlan(event)) return markdown(event, { workspace });
  return isDiff(event) ? linesView(patchLines(event.text, { names: true })) : codeBlock(event.text);
}

/** @param {string} command @param {(text: string) => Promise<void>} answer */
function prefixDialog(command, answer) {
  const suggestion = /^\S+( [a-z][\w-]*(?=\s|$))?/.exec(command.trim())?.[0];
  const hint = t("question.prefixHint");
  formDialog(
    {
      title: t("question.prefixTitle"),
      submit: t("choice.always"),
      action: ({ prefix }) => answer(`always ${prefix.trim()}`),
    },
    field(t("question.prefix"), input("prefix", { required: true, value: suggestion, class: "mono" }), hint),
  );
}

/**
 * An open question, with the ways to answer it.
 * @param {Question} question
 * @param {() => Promise<unknown>} refresh
 */
export function questionCard({ event, choices, workspace }, refresh) {
  const asks = event.kind === "ask";
  const label = t(asks ? "question.answerLabel" : isPlan(event) ? "plan.changes" : "question.reason");
  const { box, clear } = messageBox(`draft:${event.run}:${event.seq}`, label);

  /** @param {string} text */
  async function answer(text) {
    try {
      await post(path`/runs/${event.run}/answer`, { text, to: event.seq });
    } catch (error) {
      // It may have been answered elsewhere, and then the card goes.
      if (hasStatus(error, 409)) refresh();
      throw error;
    }
    clear(box.value);
    await refresh();
  }

  const deny = () => answer(`no ${box.value}`.trim());
  /** @param {Question["choices"][number]} choice */
  function choiceButton(choice) {
    const isVerdict = choice === "yes" || choice === "no";
    const label = isPlan(event) && isVerdict ? t(`plan.${choice}`) : t(`choice.${choice}`);
    if (choice === "no") return button(label, deny);
    if (choice === "prefix") return button(label, () => prefixDialog(event.text, answer), { kind: "quiet" });
    const element = button(label, () => answer(choice), { kind: choice === "yes" ? "primary" : "quiet" });
    if (choice === "auto") element.title = t("question.autoHint");
    return element;
  }

  function submit() {
    if (!box.value.trim()) return box.focus();
    return asks ? answer(box.value.trim()) : deny();
  }

  const element = form(
    submit,
    h(
      "header",
      icon(asks ? "help" : "shield"),
      h("h3", questionTitle(event)),
      event.needs && badge(t(`needs.${event.needs}`), "warn"),
      event.aside && badge(t("question.aside")),
      h("span.muted", { title: dateTime(event.time) }, dotted(event.agent, event.tool)),
    ),
    questionBody(event, workspace),
    (asks || choices.includes("no")) && box,
    h("footer.actions", asks ? submitButton(t("question.answer")) : choices.map(choiceButton)),
  );
  element.classList.add("card", "question");
  element.setAttribute("aria-label", dotted(t(`question.${event.kind}`), oneLine(questionSubject(event))));
  return element;
}

/** Longer than a double click, and than it takes a hand to stop a click that is under way. */
const SETTLING_MS = 600;

/**
 * Keeps `parent` showing the open questions. When one comes or goes, another's button can end up under the pointer, so
 * for a moment none takes a click. The keyboard needs no such pause, since the focus never passes to a button.
 * @param {HTMLElement} parent
 * @param {(question: Question) => Element} draw
 * @returns {(questions: Question[]) => void}
 */
export function questionList(parent, draw) {
  const show = keyedList(parent, { key: questionKey, version: questionKey, draw });
  let shownKeys = "";
  let timer = 0;
  // The system may allow a double click to be slower than the pause.
  parent.addEventListener("click", dropRepeatedClick, { capture: true });
  return (questions) => {
    show(questions);
    const keys = questions.map(questionKey).join();
    if (keys === shownKeys) return;
    shownKeys = keys;
    parent.classList.add("settling");
    clearTimeout(timer);
    timer = setTimeout(() => parent.classList.remove("settling"), SETTLING_MS);
  };
}

/** @param {MouseEvent} event */
function dropRepeatedClick(event) {
  if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button"))) return;
  event.preventDefault();
  event.stopPropagation();
}
