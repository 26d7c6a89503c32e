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
      card.pairs ? "Rows" : "Labelled rows",
      count(card.labelled_rows),
      `${plural(classes.length, "class", "classes")}, ${plural(features.length, "feature")}`,
    ),
    card.pairs
      ? tile(
          "Average precision",
          card.pairs.average_precision.toFixed(3),
          "over held-out pairs, as a row has many classes",
        )
      : tile("Accuracy", nearestPercent(card.accuracy), "on held-out rows, with none withheld"),
    tile("Highest precision", percent(card.reachable_precision), "that it can promise"),
    usual &&
      tile(
        `Accepted at ${percent(usual.precision, 0)}`,
        nearestPercent(usual.accepted_share),
        card.pairs ? "of rows, for their best class" : "of rows like the labelled ones",
        bound != null &&
          h("b", `at least ${percent(bound)} right if calls on unlabelled rows are all wrong`),
      ),
  );
}
