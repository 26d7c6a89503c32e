// One model: its versions, and the ways to promote and delete them.

import { get, modelPath, post, remove } from "../api.js";
import { button, fill, h, link } from "../dom.js";
import { may, needsScope } from "../session.js";
import { activity, loaded } from "../widgets/activity.js";
import { confirmThen } from "../widgets/confirm.js";
import { badge, table } from "../widgets/figures.js";
import { notice } from "../widgets/notice.js";
import { comparisonCard } from "./comparison.js";
import { contentsCard } from "./contents.js";
import { headlineTiles } from "./headlines.js";
import { VERSION_HEADINGS, versionCells } from "./list.js";
import { deliveredCard, historyCard } from "./records.js";

export function modelView(name) {
  const changing = activity();
  const said = h("div", { role: "status", tabindex: -1 });
  const [content, actions] = [h("div"), h("div.inline")];

  /** `request` resolves to a sentence on what it did, or to nothing if the model has gone. */
  function change(request) {
    fill(said);
    changing.start(async () => {
      const outcome = await request();
      if (!outcome) return location.assign("#/models");
      fill(said, notice("success", outcome)).focus();
      fill(content, loaded(cards));
    });
  }

  async function cards() {
    const model = await get(modelPath(name));
    const record = (kind) => (may("train") ? get(`${modelPath(model.name)}/${kind}`) : {});
    const [{ events }, { delivered }] = await Promise.all(["history", "feedback"].map(record));
    fill(
      actions,
      may("train") && link("secondary", "Train a new version", `#/train/${model.name}`),
      link("primary", "Classify new data", `#/classify/${name}`),
    );
    return [
      h("div.card", headlineTiles(model)),
      versionsCard(model, events, change),
      model.versions.length > 1 && comparisonCard(model),
      contentsCard(model),
      delivered?.length > 0 && deliveredCard(delivered),
      events && historyCard(events),
    ];
  }

  fill(content, loaded(cards));
  const title = h("div", link("crumb", "Models", "#/models"), h("h1", name));
  return h("section.stack", h("header.spread", title, actions), changing.element, said, content);
}

const activate = (path) => async () =>
  `Version ${(await post(path)).active_version} is now active.`;

function versionsCard({ name, versions }, events, change) {
  const several = versions.length > 1;
  const lines = versions
    .toSorted((a, b) => b.version - a.version)
    .map((one) => [
      h("div.inline", h("b", `Version ${one.version}`), one.active && badge("good", "Active")),
      ...versionCells(one),
      h(
        "div.inline.end",
        may("admin") && adminButtons(name, one, several, change),
        may("train") && link("plain", "Report", `#/report/${name}@${one.version}`),
      ),
    ]);
  // The first version's promotion cannot be undone.
  const undoable =
    several && may("admin") && events.filter(({ action }) => action === "promote").length > 1;
  const rollBack = () => change(activate(`${modelPath(name)}/rollback`));
  return h(
    "section.card.stack.versions",
    h(
      "div.spread",
      h("h2", "Versions"),
      undoable && button("plain", "Undo the last promotion", rollBack),
    ),
    table("Versions", ["Version", ...VERSION_HEADINGS, ""], lines),
    several && !may("admin") && h("p.hint", needsScope("Promoting", "admin")),
  );
}

function adminButtons(name, { version, active }, several, change) {
  const path = modelPath(`${name}@${version}`);
  const named = (action) => ({ "aria-label": `${action} version ${version}` });
  const promote = () => change(activate(`${path}/promote`));
  const erase = () =>
    confirmThen(
      `Delete version ${version} of ${name}?`,
      "Its training data and report go with it. This cannot be undone.",
      "Delete",
      () => change(() => remove(path).then(() => several && `Version ${version} is deleted.`)),
    );
  return [
    !active && button("secondary", "Promote", promote, named("Promote")),
    // The active version can go only if it is the last.
    !(active && several) && button("plain", "Delete", erase, named("Delete")),
  ];
}
