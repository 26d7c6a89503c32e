// The few figures that say how good a version is.

import { h } from "../dom.js";
import { count, nearestPercent, percent, plural } from "../format.js";
import { tile } from "../widgets/figures.js";

const USUAL_PRECISION = 0.9;

export function headlineTiles({ card, classes, features }) {
  const usual = card.expected_calls.findLast(
    (one) => one.precision <= USUAL_PRECISION && one.accepted_share > 0,
  );
  const bound = usual?.precision_lower_bound;
  return h(
    "div.tiles",
    tile(
      "Labelled rows",
      count(card.labelled_rows),
      `${plural(classes.length, "class", "classes")}, ${plural(features.length, "feature")}`,
    ),
    tile("Accuracy", nearestPercent(card.accuracy), "on held-out rows, with none withheld"),
    tile("Highest precision", percent(card.reachable_precision), "that it can promise"),
    usual &&
      tile(
        `Accepted at ${percent(usual.precision, 0)}`,
        nearestPercent(usual.accepted_share),
        "of rows like the labelled ones",
        bound != null &&
          h("b", `at least ${percent(bound)} right if calls on unlabelled rows are all wrong`),
      ),
  );
}
