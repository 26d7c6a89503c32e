// One row: its call, why it was accepted or withheld, and what each member said.

import { button, h } from "../dom.js";
import { percent, score } from "../format.js";
import { bar, classLabel, table, tile } from "../widgets/figures.js";
import { notice } from "../widgets/notice.js";
import { REASONS } from "./reasons.js";

export function openRow(sweep, row, state, colourOf) {
  const members = Object.entries(sweep.members).map(([name, { predicted_class, pin }]) => [
    name,
    classLabel(predicted_class[row], colourOf),
    bar(pin[row] ?? 0, colourOf(predicted_class[row])),
    score(pin[row]),
  ]);
  const dialog = h(
    "dialog.drawer",
    { "aria-labelledby": "row-title", closedby: "any", onclose: () => dialog.remove() },
    h(
      "div.spread",
      h("h2", { id: "row-title" }, sweep.id[row]),
      button("secondary", "Close", () => dialog.close()),
    ),
    h("p.lead", classLabel(sweep.predicted_class[row], colourOf)),
    verdict(sweep.reason[row], state.levels[row], state),
    h(
      "div.tiles",
      tile("Confidence", percent(sweep.confidence[row]), "the chance that this call is right"),
      tile("MaxPIN", score(sweep.max_pin[row]), "the highest PIN below"),
      tile("PIC", score(sweep.pic[row]), "precision of this class at that MaxPIN"),
    ),
    h("h3", "What each member said"),
    table("Members", ["Member", "Class", "", "#PIN"], members),
    h(
      "p.hint",
      "A member’s PIN, its precision index, is how often it was right on held-out training rows " +
        "when it was at least this sure. The member with the highest PIN names the class.",
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function verdict(reason, level, { precision, per_class }) {
  const mode = per_class ? " within its class" : "";
  if (level < precision)
    return notice("warning", `Withheld${mode}. ${REASONS[reason].why(level, precision)}`);
  return notice(
    "success",
    `Accepted${mode} at ${percent(precision, 0)}, and at any precision up to ${percent(level)}.`,
  );
}
