// The headline figures of a batch at one precision.

import { h } from "../dom.js";
import { NONE, count, expected, percent, plural } from "../format.js";
import { tile } from "../widgets/figures.js";

const IF_TRAINED = "if the row belongs to a trained class";

/** These two take the summary of a batch or of one class. */
export const expectedErrors = ({ accepted, estimated_correct }) =>
  accepted ? expected(Math.max(accepted - estimated_correct, 0)) : NONE;

export const mostErrors = ({ accepted, precision_lower_bound }) =>
  expected(accepted * (1 - precision_lower_bound));

export function totals(summary) {
  const { rows, accepted, estimated_precision, precision_lower_bound: bound } = summary;
  const bounded = bound !== null;
  return [
    tile(
      "Accepted calls",
      count(accepted),
      `of ${plural(rows, "row")}`,
      `${count(rows - accepted)} withheld`,
    ),
    tile(
      "Expected errors",
      expectedErrors(summary),
      bounded ? IF_TRAINED : "among the accepted calls",
      bounded && h("b", `at most ${mostErrors(summary)} in any case`),
    ),
    tile(
      "Estimated precision",
      percent(estimated_precision),
      IF_TRAINED,
      bounded && h("b", `at least ${percent(bound)} in any case`),
    ),
  ];
}
