// Accepted calls and expected errors by class. Choosing a class narrows the table of calls.

import { button, fill, h } from "../dom.js";
import { NONE, count, percent } from "../format.js";
import { bar, classLabel, legend, table } from "../widgets/figures.js";
import { expectedErrors } from "./totals.js";

export function classTable(sweep, model, colourOf, onChoose) {
  const reachable = new Map(model.card.classes.map((one) => [one.name, one.reachable_precision]));
  const loosest = sweep.overall.stops[0].summary;
  const bounded = loosest.precision_lower_bound !== null;
  const predicted = Object.entries(loosest.by_class).sort(([, a], [, b]) => b.rows - a.rows);
  const largest = predicted[0]?.[1].rows;
  const headings = ["Accepted", "#Errors", "#Precision", ...(bounded ? ["#At least"] : [])];
  const terms = h("div");
  let marked = null;
  // The rows are made once, so that the keyboard keeps its place while their figures change.
  const lines = predicted.map(([name]) => ({
    name,
    choice: button("cell", classLabel(name, colourOf), () =>
      onChoose(name === marked ? null : name),
    ),
    cells: headings.map(() => h("div")),
  }));

  function figures(name, summary, outOfReach) {
    const { rows, accepted, estimated_precision, precision_lower_bound: bound } = summary;
    const share = bar(accepted / rows, colourOf(name));
    share.style.width = `${Math.max((100 * rows) / largest, 8)}%`;
    return [
      [h("span", count(accepted), h("span.hint", ` / ${count(rows)}`)), share],
      expectedErrors(summary),
      outOfReach
        ? h("small", `limit ${percent(reachable.get(name), 0)}`)
        : percent(estimated_precision),
      bound === null ? NONE : h("span.bound", percent(bound)),
    ];
  }

  function update({ stop, per_class, precision }) {
    const outOfReach = ({ name }) => per_class && reachable.get(name) < precision;
    for (const line of lines) {
      const shown = figures(line.name, stop.summary.by_class[line.name], outOfReach(line));
      line.cells.forEach((cell, at) => fill(cell, shown[at]));
    }
    const limit = ["Limit", "is the most that the model can promise within that class."];
    fill(terms, lines.some(outOfReach) && legend([limit]));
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
    table("By class", ["Class", ...headings], rows),
    terms,
  );
  element.classList.toggle("long-counts", largest >= 10_000);
  return { element, update, mark };
}
