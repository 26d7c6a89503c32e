// The results of one batch. Every estimate is the server's; moving the slider only looks one up.

import { fill, h } from "../dom.js";
import { palette } from "../widgets/figures.js";
import { notes } from "../widgets/notice.js";
import { callsTable } from "./calls-table.js";
import { checkCard } from "./check.js";
import { classTable } from "./class-table.js";
import { downloadControl } from "./download.js";
import { explanations } from "./explanations.js";
import { precisionSlider } from "./slider.js";
import { totals } from "./totals.js";

const BEST_CLASS_ONLY =
  "This model gives a row many classes. The page shows each row's best one, and the download " +
  "lists all that are accepted.";

/**
 * `batch` holds the `sweep`, the `model`, its `reference`, the form `fields` that were sent and,
 * for the demo, a file of the `truth`. `asked` is {precision, per_class}, and changes in place.
 */
export function resultsView(batch, asked, scope) {
  const { sweep, model } = batch;
  const colourOf = palette(model.classes);
  const slider = precisionSlider(sweep.overall.stops, ask);
  const download = downloadControl(batch, () => asked);
  const calls = callsTable(sweep, colourOf, download, (name) => classes.mark(name));
  const classes = classTable(sweep, model, colourOf, calls.showClass);
  const check = checkCard(batch, asked);
  const figures = h("div.totals", { "aria-live": "polite" });
  const remarks = h("div.stack");

  function ask(change) {
    Object.assign(asked, change);
    const { stops, precision_level: levels } = asked.per_class ? sweep.per_class : sweep.overall;
    const stop = stops.find(({ precision }) => precision === asked.precision);
    const reachable = asked.per_class
      ? Math.max(...model.card.classes.map((one) => one.reachable_precision))
      : model.reachable_precision;
    const state = { ...asked, stops, stop, levels, reachable };
    for (const part of [slider, classes, calls, check]) part.update(state);
    fill(figures, totals(stop.summary));
    fill(remarks, explanations(sweep, state, ask));
  }

  ask({});
  const aboutFile =
    sweep.warnings.length > 0 && h("div.notice.warning", notes(sweep.warnings, scope));
  return [
    model.card.pairs && h("p.hint", BEST_CLASS_ONLY),
    aboutFile,
    h("div.card.dial", slider.element, figures),
    remarks,
    h("div.tables", h("div.stack", classes.element, !model.card.pairs && check.element), calls.element),
  ];
}
