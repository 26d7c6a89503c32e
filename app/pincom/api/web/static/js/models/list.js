// Every model, by its active version.

import { get } from "../api.js";
import { h, link } from "../dom.js";
import { actor, count, date, nearestPercent, percent } from "../format.js";
import { may } from "../session.js";
import { loaded } from "../widgets/activity.js";
import { badge, table } from "../widgets/figures.js";

export const VERSION_HEADINGS = [
  "#Labelled rows",
  "#Features",
  "#Classes",
  "#Accuracy",
  "#Highest precision",
  "Trained",
];

export const versionCells = (version) => [
  count(version.labelled_rows),
  count(version.feature_count),
  count(version.class_count),
  nearestPercent(version.accuracy),
  percent(version.reachable_precision),
  [h("time", date(version.created_at)), h("small", `by ${actor(version.created_by)}`)],
];

export function modelListView() {
  const list = loaded(async () => {
    const { models } = await get("v1/models");
    if (!models.length) return h("div.card.empty", h("p", "There is no model yet."));
    return h(
      "div.card",
      table("Models", ["Model", "Version", ...VERSION_HEADINGS], models.map(line)),
    );
  });
  const heading = h(
    "header.spread",
    h("h1", "Models"),
    may("train") && link("primary", "Train a model", "#/train"),
  );
  return h("section.stack", heading, list);
}

function line({ name, versions }) {
  const active = versions.find((version) => version.active);
  const newer = versions.filter(({ version }) => version > active.version).length;
  return [
    link("name", name, `#/models/${name}`),
    h(
      "div.inline",
      badge("good", `Version ${active.version}`),
      newer > 0 && badge("quiet", `${newer} newer`),
    ),
    ...versionCells(active),
  ];
}
