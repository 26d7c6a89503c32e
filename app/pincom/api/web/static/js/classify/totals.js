// The headline figures of a batch at one precision.

import { h } from "../dom.js";
import { NONE, count, expected, percent, plural } from "../format.js";
import { tile } from "../widgets/figures.js";

/** Of the summary of a batch or of one class. */
export const expectedErrors = ({ accepted, estimated_correct }) =>
  accepted ? expected(Math.max(accepted - estimated_correct, 0)) : NONE;

export function totals(summary) {
  const { rows, accepted, estimated_precision, precision_lower_bound: bound } = summary;
  const bounded = bound !== null;
  return [
    h(
      "div.tiles",
      tile(
        "Accepted calls",
        count(accepted),
        `of ${plural(rows, "row")}`,
        `${count(rows - accepted)} withheld`,
      ),
      tile(
        "Expected errors",
        expectedErrors(summary),
        "among the accepted calls",
        bounded && h("b", `at most ${expected(accepted * (1 - bound))}`),
      ),
      tile(
        "Estimated precision",
        percent(estimated_precision),
        "of the accepted calls",
        bounded && h("b", `at least ${percent(bound)}`),
      ),
    ),
    h(
      "small",
      "The estimates hold if every row belongs to a class that the model knows. ",
      bounded &&
        h(
          "b",
          "“At most” and “at least” count calls on rows like the unlabelled training rows as wrong.",
        ),
    ),
  ];
}
