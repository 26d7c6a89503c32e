// The precision slider, under a chart of how many calls each precision accepts.

import { fill, h, svg } from "../dom.js";
import { count, percent } from "../format.js";

const TICK_EVERY = 5;

const hundredths = (share) => Math.round(share * 100);

export function precisionSlider(allStops, ask) {
  const [min, max] = [allStops[0], allStops.at(-1)].map((stop) => hundredths(stop.precision));
  const across = (share) => Math.min(Math.max((share * 100 - min) / (max - min), 0), 1) * 100;
  const most = Math.max(allStops[0].summary.accepted, 1);
  const range = h("input", {
    type: "range",
    id: "precision",
    min,
    max,
    oninput: () => ask({ precision: range.valueAsNumber / 100 }),
  });
  const perClass = h("input", {
    type: "checkbox",
    role: "switch",
    onchange: () => ask({ per_class: perClass.checked }),
  });
  const value = h("strong");
  const limit = h("span");
  const chart = svg("svg", {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  });
  const ticks = allStops
    .filter(({ precision }) => hundredths(precision) % TICK_EVERY === 0)
    .map(({ precision }) =>
      h("span", { style: { left: `${across(precision)}%` } }, percent(precision, 0)),
    );

  function update({ precision, per_class, stops, reachable }) {
    range.value = hundredths(precision);
    range.ariaValueText = value.textContent = percent(precision, 0);
    perClass.checked = per_class;
    limit.textContent = `${per_class ? "The best class" : "This model"} can promise up to ${percent(reachable)}`;
    const line = stops.map(
      (stop) => `${across(stop.precision)},${100 - (96 * stop.summary.accepted) / most}`,
    );
    const [here, beyond] = [across(precision), across(reachable)];
    fill(
      chart,
      svg("rect.beyond", { x: beyond, width: 100 - beyond, height: 100 }),
      svg("polygon.area", { points: `0,100 ${line.join(" ")} 100,100` }),
      svg("polyline.curve", { points: line.join(" ") }),
      svg("line.marker", { x1: here, x2: here, y1: 0, y2: 100 }),
    );
  }

  const element = h(
    "div.slider",
    h(
      "div.spread",
      h("div.asked", h("label", { for: "precision" }, "Precision"), value),
      h("label.check", h("span", "Within every class"), perClass),
    ),
    h("div.spread.hint", h("span", "Calls accepted at each precision"), limit),
    h(
      "div.plot",
      h("div.scale", { "aria-hidden": "true" }, h("span", count(most)), h("span", "0")),
      h("div", chart, range, h("div.ticks", { "aria-hidden": "true" }, ticks)),
    ),
  );
  return { element, update };
}
