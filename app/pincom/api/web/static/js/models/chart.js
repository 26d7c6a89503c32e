// The share of rows that each of two versions accepts, against the precision asked.

import { h, svg } from "../dom.js";
import { percent } from "../format.js";

const [WIDTH, HEIGHT] = [520, 260];
const [LEFT, RIGHT, TOP, BOTTOM] = [44, 500, 10, 218];
const SHARES = [0, 0.25, 0.5, 0.75, 1];
const SERIES = ["before", "after"];

export function acceptanceChart(pair) {
  const lowest = Math.min(...pair.flatMap(({ card }) => card.expected_calls.map((one) => one.precision)));
  const x = (precision) => LEFT + ((RIGHT - LEFT) * (precision - lowest)) / (1 - lowest);
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const label = (text, left, top, anchor) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const tenths = Array.from({ length: 11 }, (_, tenth) => tenth / 10).filter((one) => one >= lowest);

  function series({ version, card }, at) {
    const points = card.expected_calls.map((one) => [x(one.precision), y(one.accepted_share)]);
    const dots = card.expected_calls.map(({ precision, accepted_share }, place) => {
      const text = `Version ${version} accepts ${percent(accepted_share)} at ${percent(precision, 0)}`;
      return svg("circle", { cx: points[place][0], cy: points[place][1], r: 3.5 }, svg("title", text));
    });
    return svg(`g.${SERIES[at]}`, svg("polyline", { points: points.join(" ") }), dots);
  }

  const title = "Share of rows accepted";
  const chart = svg(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}, by the precision asked` },
    SHARES.map((share) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      label(percent(share, 0), LEFT - 8, y(share) + 4, "end"),
    ]),
    tenths.map((precision) => label(percent(precision, 0), x(precision), BOTTOM + 18, "middle")),
    label("Precision asked", (LEFT + RIGHT) / 2, HEIGHT - 4, "middle"),
    pair.map(series),
  );
  const legend = pair.map(({ version }, at) => h(`span.legend.${SERIES[at]}`, `Version ${version}`));
  return h("div", h("div.spread", h("h3", title), h("div.inline", legend)), chart);
}
