// One model: its versions, the way to promote one, and its history.

import { get, modelPath, post } from "../api.js";
import { button, fill, h, link } from "../dom.js";
import { date } from "../format.js";
import { may, needsScope } from "../session.js";
import { activity, loaded } from "../widgets/activity.js";
import { badge, table } from "../widgets/figures.js";
import { notice } from "../widgets/notice.js";
import { comparisonCard } from "./comparison.js";
import { headlineTiles } from "./headlines.js";
import { VERSION_HEADINGS, versionCells } from "./list.js";

const ACTIONS = {
  register: "Trained",
  promote: "Promoted",
  rollback: "Rolled back to",
  delete: "Deleted",
};

export function modelView(name) {
  const changing = activity();
  const said = h("div", { role: "status", tabindex: -1 });
  const content = h("div");

  function change(path) {
    fill(said);
    changing.start(async () => {
      const { active_version } = await post(path);
      fill(said, notice("success", `Version ${active_version} is now active.`)).focus();
      load();
    });
  }

  function load() {
    const parts = async () => {
      const model = await get(modelPath(name));
      const { events } = may("train") ? await get(`${modelPath(model.name)}/history`) : {};
      return [
        h("div.card", headlineTiles(model)),
        versionsCard(model, events, change),
        model.versions.length > 1 && comparisonCard(model),
        events && historyCard(events),
      ];
    };
    fill(content, loaded(parts));
  }

  load();
  const actions = h(
    "div.inline",
    may("train") && link("secondary", "Train a new version", `#/train/${name}`),
    link("primary", "Classify new data", `#/classify/${name}`),
  );
  const heading = h(
    "header.spread",
    h("div", link("crumb", "Models", "#/models"), h("h1", name)),
    actions,
  );
  return h("section.stack", heading, changing.element, said, content);
}

function versionsCard({ name, versions }, events, change) {
  const lines = versions
    .toSorted((a, b) => b.version - a.version)
    .map((one) => {
      const reference = `${name}@${one.version}`;
      const promote = () => change(`${modelPath(reference)}/promote`);
      const named = { "aria-label": `Promote version ${one.version}` };
      return [
        h("div.inline", h("b", `Version ${one.version}`), one.active && badge("good", "Active")),
        ...versionCells(one),
        h(
          "div.inline",
          may("train") && link("plain", "Report", `#/report/${reference}`),
          !one.active && may("admin") && button("secondary", "Promote", promote, named),
        ),
      ];
    });
  const several = versions.length > 1;
  // The first version's promotion cannot be undone.
  const undoable =
    several && may("admin") && events.filter(({ action }) => action === "promote").length > 1;
  const rollBack = () => change(`${modelPath(name)}/rollback`);
  return h(
    "section.card.stack",
    h(
      "div.spread",
      h("h2", "Versions"),
      undoable && button("plain", "Undo the last promotion", rollBack),
    ),
    table("Versions", ["Version", ...VERSION_HEADINGS, ""], lines),
    several && !may("admin") && h("p.hint", needsScope("Promoting", "admin")),
  );
}

function historyCard(events) {
  const lines = events
    .toReversed()
    .map(({ action, version, actor, at }) => [
      `${ACTIONS[action]} version ${version}`,
      actor,
      date(at),
    ]);
  return h(
    "section.card.stack",
    h("h2", "History"),
    table("History", ["What", "Who", "When"], lines),
  );
}
