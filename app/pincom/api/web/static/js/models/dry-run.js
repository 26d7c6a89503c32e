// How the calls on the user's own file would change, were a version promoted.

import { modelPath } from "../api.js";
import { newData } from "../classify/new-data.js";
import { fill, h } from "../dom.js";
import { PRECISION } from "../fields.js";
import { count, plural } from "../format.js";
import { runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { table, tile } from "../widgets/figures.js";
import { optionsGrid } from "../widgets/options.js";

export function dryRun(reference) {
  const element = h("div.stack");
  const comparing = activity(element);
  const outcome = h("div.stack");
  const asked = optionsGrid([PRECISION], compare);
  const hint = "See which of your calls would change. Nothing is promoted";
  const data = newData("Data to compare on", hint, compare);

  function compare() {
    fill(outcome);
    if (!data.fields()) return comparing.stop();
    const fields = { ...data.fields(), ...asked.values() };
    comparing.start(async (run) => {
      const { comparison } = await runJob(`${modelPath(reference)}/comparisons`, fields, run);
      fill(outcome, changes(comparison));
    });
  }

  const inputs = h("div.inputs", asked.element, data.zone);
  return fill(
    element,
    h("h3", "Try both on your own data"),
    inputs,
    data.options,
    comparing.element,
    outcome,
  );
}

function changes(found) {
  const versions = [found.active, found.candidate].map((version) => `Version ${version}`);
  const lines = found.changes.map(({ before, after, rows, accepted_by_both }) => [
    before ?? "no class",
    after ?? "no class",
    count(rows),
    count(accepted_by_both),
  ]);
  return [
    h(
      "div.tiles",
      tile(
        "Accepted",
        `${count(found.accepted_before)} → ${count(found.accepted_after)}`,
        `of ${plural(found.rows, "row")}`,
      ),
      tile("Newly accepted", count(found.newly_accepted)),
      tile("No longer accepted", count(found.no_longer_accepted)),
      tile("Class changed", count(found.class_changed)),
    ),
    lines.length > 0 &&
      h(
        "div.short",
        h("h3", "Rows whose class would change"),
        table("Changes of class", [...versions, "#Rows", "#Accepted by both"], lines),
      ),
  ];
}
