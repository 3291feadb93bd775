import { apiUrl, get, getAll, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, dateTime, dotted } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { poll } from "../lib/poll.js";
import { folderHref } from "../lib/router.js";
import { downloadButton, linkButton } from "../ui/buttons.js";
import { showDialog } from "../ui/dialog.js";
import { emptyState, listRow, rowOpener } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { previewBody } from "../ui/preview.js";

/** @typedef {EventOf<"artifact">} Artifact */

/** @param {string} id @param {boolean} [inline] */
const contentUrl = (id, inline) => apiUrl(path`/artifacts/${id}/download`, { inline });

/** @param {Artifact} artifact @param {string} [workspace] Where its relative links lead. */
export function showArtifact({ id, name }, workspace) {
  const preview = loaded(
    () => get(path`/artifacts/${id}`),
    (/** @type {Preview} */ found) => previewBody(found, contentUrl(id, true), { workspace }),
  );
  showDialog(name, [preview.element, h("footer.actions", downloadButton(contentUrl(id)))], { wide: true });
}

/** @param {Artifact} artifact @param {string} workspace */
function drawArtifact(artifact, workspace) {
  return listRow({
    icon: "box",
    title: rowOpener(artifact.name, () => showArtifact(artifact, workspace)),
    detail: dotted(artifact.agent, bytes(artifact.bytes), dateTime(artifact.time)),
    actions: downloadButton(contentUrl(artifact.id), true),
  });
}

/** @param {RunModel} model @param {AbortSignal} signal @returns {View} */
export function artifactsView({ base, run, workspace }, signal) {
  /** @returns {Promise<Artifact[]>} */
  const load = () => getAll(`${base}/artifacts`);
  let seen = run.get().last_seq;
  const content = loaded(load, (first) => {
    const list = h("div.list");
    const text = t("artifacts.emptyText");
    const empty = emptyState("box", t("artifacts.empty"), text, linkButton(t("run.files"), folderHref(workspace)));
    /** @param {Artifact} artifact */
    const draw = (artifact) => drawArtifact(artifact, workspace);
    const showRows = keyedList(list, { key: (artifact) => artifact.id, draw });
    /** @param {Artifact[]} artifacts */
    function show(artifacts) {
      showRows(artifacts);
      empty.hidden = artifacts.length > 0;
    }
    async function update() {
      const { last_seq } = run.get();
      if (last_seq !== seen) show(await load());
      seen = last_seq;
    }
    show(first);
    poll(update, { every: 3000, signal });
    return [list, empty];
  });
  return { element: h("div.scroll", h("div.page", content.element)) };
}
