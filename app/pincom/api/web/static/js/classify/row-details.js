// One row: its call, why it was accepted or withheld, and what each member said.

import { button, h, openDialog } from "../dom.js";
import { percent, score } from "../format.js";
import { bar, classLabel, table, tile } from "../widgets/figures.js";
import { notice } from "../widgets/notice.js";
import { REASONS } from "./reasons.js";

export function openRow(sweep, row, state, colourOf) {
  const gene = sweep.mapped_id?.[row];
  const dialog = openDialog(
    "drawer",
    sweep.id[row],
    h(
      "div.spread",
      h("h2", sweep.id[row], gene && h("small", gene)),
      button("secondary", "Close", () => dialog.close()),
    ),
    h("p.lead", classLabel(sweep.predicted_class[row], colourOf)),
    verdict(sweep.reason[row], state.levels[row], state),
    sweep.predicted_class[row] !== null && evidence(sweep, row, colourOf),
  );
}

function evidence(sweep, row, colourOf) {
  const members = Object.entries(sweep.members).map(([name, { title, predicted_class, pin }]) => [
    title ? [title, h("small", name)] : name,
    classLabel(predicted_class[row], colourOf),
    bar(pin[row] ?? 0, colourOf(predicted_class[row])),
    h(pin[row] === sweep.max_pin[row] ? "b" : "span", score(pin[row])),
  ]);
  return [
    h(
      "div.tiles",
      tile("Confidence", percent(sweep.confidence[row]), "that it is right, if of a known class"),
      tile("MaxPIN", score(sweep.max_pin[row]), "the highest PIN below"),
      tile("PIC", score(sweep.pic[row]), "precision of this class at that MaxPIN"),
    ),
    h("h3", "What each member said"),
    table("Members", ["Member", "Class", "", "#PIN"], members),
    h(
      "p.hint",
      "The members are the model’s classifiers. A PIN, or precision index, is how often one was " +
        "right on held-out training rows when it was at least this sure. The highest names the class.",
    ),
  ];
}

function verdict(reason, level, { precision, per_class }) {
  if (level < precision)
    return notice("warning", `Withheld. ${REASONS[reason].why(level, precision)}`);
  const mode = per_class ? " within its class" : "";
  return notice(
    "success",
    `Accepted${mode} at ${percent(precision, 0)}, and at any precision up to ${percent(level)}.`,
  );
}
