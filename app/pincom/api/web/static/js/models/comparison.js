// Another version beside the active one, by what training measured of each.

import { get, modelPath } from "../api.js";
import { fill, h } from "../dom.js";
import { NONE, nearestPercent, percent } from "../format.js";
import { may } from "../session.js";
import { loaded } from "../widgets/activity.js";
import { bar, table } from "../widgets/figures.js";
import { offer } from "../widgets/options.js";
import { dryRun } from "./dry-run.js";

const COLOURS = ["var(--accent)", "var(--amber)"];

export function comparisonCard(active) {
  const others = active.versions.filter((one) => !one.active).map((one) => one.version);
  const choices = others.sort((a, b) => b - a).map((version) => [version, `Version ${version}`]);
  const choice = offer(
    h("select", { "aria-label": "Version to compare", onchange: compare }),
    choices,
  );
  const content = h("div");

  function compare() {
    const reference = `${active.name}@${choice.value}`;
    const parts = async () => {
      const pair = [active, await get(modelPath(reference))];
      return [
        h("div.pair", acceptanceTable(pair), reachTable(pair)),
        h(
          "p.hint",
          "Each version was measured on its own held-out training rows, which may differ.",
        ),
        may("train") && dryRun(reference),
      ];
    };
    fill(content, loaded(parts));
  }

  compare();
  const title = h("h2", `Compare the active version ${active.version} with`);
  return h("section.card.stack", h("div.inline", title, choice), content);
}

function acceptanceTable(pair) {
  const share = ({ card }, precision) =>
    card.expected_calls.find((one) => one.precision === precision)?.accepted_share;
  const lines = pair[0].card.expected_calls.map(({ precision }) => [
    percent(precision, 0),
    ...pair.map((model, at) => [
      nearestPercent(share(model, precision)),
      bar(share(model, precision) ?? 0, COLOURS[at]),
    ]),
  ]);
  const headings = ["Precision asked", ...pair.map(({ version }) => `Version ${version}`)];
  return h(
    "div",
    h("h3", "Share of rows accepted"),
    table("Share of rows accepted", headings, lines),
  );
}

function reachTable(pair) {
  const reaches = pair.map(
    ({ card }) => new Map(card.classes.map((one) => [one.name, one.reachable_precision])),
  );
  const classes = [...new Set(pair.flatMap((model) => model.classes))];
  const line = (name, [before, after]) => [
    name,
    percent(before),
    percent(after),
    difference(before, after),
  ];
  const lines = [
    line(
      h("b", "All calls"),
      pair.map((model) => model.reachable_precision),
    ),
    ...classes.map((name) =>
      line(
        name,
        reaches.map((reach) => reach.get(name)),
      ),
    ),
  ];
  const headings = ["Class", ...pair.map(({ version }) => `#Version ${version}`), "#Change"];
  return h(
    "div.short",
    h("h3", "Highest precision it can promise"),
    table("Highest precision", headings, lines),
  );
}

function difference(before, after) {
  const points = Number(((after - before) * 100).toFixed(1));
  if (!points) return NONE;
  return points > 0
    ? h("span.gain", `+${points.toFixed(1)}`)
    : h("span.loss", `−${(-points).toFixed(1)}`);
}
