// Accepted calls and expected errors by class. Choosing a class narrows the table of calls.

import { button, fill, h } from "../dom.js";
import { count, percent } from "../format.js";
import { bar, classLabel, table } from "../widgets/figures.js";
import { expectedErrors, mostErrors } from "./totals.js";

export function classTable(sweep, model, colourOf, onChoose) {
  const reachable = new Map(model.card.classes.map((one) => [one.name, one.reachable_precision]));
  const predicted = Object.entries(sweep.overall.stops[0].summary.by_class);
  predicted.sort(([, a], [, b]) => b.rows - a.rows);
  const largest = predicted[0]?.[1].rows;
  let marked = null;
  // The rows are made once, so that the keyboard keeps its place while their figures change.
  const lines = predicted.map(([name]) => ({
    name,
    choice: button("cell", classLabel(name, colourOf), () =>
      onChoose(name === marked ? null : name),
    ),
    cells: [h("div.accepted"), h("div"), h("div")],
  }));

  function update({ stop, per_class, precision }) {
    for (const {
      name,
      cells: [calls, errors, right],
    } of lines) {
      const summary = stop.summary.by_class[name];
      const { rows, accepted, estimated_precision, precision_lower_bound: bound } = summary;
      const share = bar(accepted / rows, colourOf(name));
      share.style.width = `${Math.max((100 * rows) / largest, 8)}%`;
      fill(calls, h("span", count(accepted), h("span.hint", ` / ${count(rows)}`)), share);
      fill(
        errors,
        expectedErrors(summary),
        bound != null && h("small", h("b", `at most ${mostErrors(summary)}`)),
      );
      if (per_class && reachable.get(name) < precision) {
        fill(right, h("small", `reaches ${percent(reachable.get(name), 0)}`));
      } else {
        fill(
          right,
          percent(estimated_precision),
          bound != null && h("small", h("b", `at least ${percent(bound)}`)),
        );
      }
    }
  }

  function mark(name) {
    marked = name;
    for (const line of lines) line.choice.ariaPressed = String(line.name === name);
  }

  mark(null);
  const rows = lines.map(({ choice, cells }) => [choice, ...cells]);
  const element = h(
    "section.card.by-class",
    h("div.inline", h("h2", "By class"), h("span.hint", "with the errors and precision to expect")),
    table("By class", ["Class", "Accepted", "#Errors", "#Precision"], rows),
  );
  return { element, update, mark };
}
