// What a version knows: its classes, the features that it needs, and what training noticed.

import { button, h, save } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { bar, classLabel, palette, table } from "../widgets/figures.js";
import { notes } from "../widgets/notice.js";

const FEATURES_SHOWN = 24;

export function contentsCard(model) {
  return h(
    "section.card.stack",
    h("h2", `What version ${model.version} knows`),
    h("div.pair", classesPart(model), h("div.stack", featuresPart(model), notesPart(model))),
  );
}

function classesPart({ card, classes }) {
  const colourOf = palette(classes);
  const largestFirst = card.classes.toSorted((a, b) => b.rows - a.rows);
  const lines = largestFirst.map(({ name, rows, reachable_precision }) => [
    classLabel(name, colourOf),
    bar(rows / largestFirst[0].rows, colourOf(name)),
    count(rows),
    percent(reachable_precision),
  ]);
  return h(
    "div.short.roomy",
    h("h3", plural(classes.length, "class", "classes")),
    table("Classes", ["Class", "", "#Labelled", "#Highest precision"], lines),
  );
}

function featuresPart({ name, version, features }) {
  const download = () => save(new Blob([features.join("\n")]), `${name}@${version}-features.txt`);
  return h(
    "div",
    h("h3", plural(features.length, "feature")),
    h("p.hint", "New data is matched to these by name, in any order."),
    h(
      "p.inline.features",
      features.slice(0, FEATURES_SHOWN).map((feature) => h("code", feature)),
      features.length > FEATURES_SHOWN && "…",
      button("plain", "Download the list", download),
    ),
  );
}

const notesPart = ({ card }) =>
  card.notes.length > 0 && h("div", h("h3", "Notes from training"), notes(card.notes));
