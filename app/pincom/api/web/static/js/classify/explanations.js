// What limits the promise at this precision, and a way forward when nothing is accepted.

import { button, h } from "../dom.js";
import { percent, plural } from "../format.js";
import { notice } from "../widgets/notice.js";
import { REASONS } from "./reasons.js";

export function explanations(sweep, { stop, stops, per_class }, ask) {
  if (stop.summary.accepted > 0) return stop.warnings.map((text) => notice("warning", text));
  const box = notice("warning", stop.warnings.join(" ") || "No row of this batch is sure enough.");
  box.prepend(h("h2", `No call can be accepted at ${percent(stop.precision, 0)}`));
  const highest = stops.findLast(({ summary }) => summary.accepted > 0);
  const go = (label, change) =>
    button("secondary", label, () => {
      ask(change);
      document.querySelector("#precision").focus();
    });
  if (highest) {
    const { precision, summary } = highest;
    box.append(
      go(`Use ${percent(precision, 0)}, which accepts ${plural(summary.accepted, "call")}`, {
        precision,
      }),
    );
  } else if (per_class) {
    box.append(go("Keep the precision over all calls instead", { per_class: false }));
  } else {
    box.append(h("p", `Nor at any other precision on the slider. ${countReasons(sweep.reason)}.`));
  }
  return box;
}

function countReasons(reasons) {
  return [...Map.groupBy(reasons, (reason) => reason)]
    .map(([reason, rows]) => `${REASONS[reason].label}: ${plural(rows.length, "row")}`)
    .join(". ");
}
