// What has happened to a model: changes of version, and checks of its calls.

import { h } from "../dom.js";
import { NONE, actor, count, date, percent } from "../format.js";
import { badge, table } from "../widgets/figures.js";

const ACTIONS = {
  register: "Trained",
  promote: "Promoted",
  rollback: "Rolled back to",
  delete: "Deleted",
};

export function historyCard(events) {
  const lines = events
    .toReversed()
    .map((one) => [
      `${ACTIONS[one.action]} version ${one.version}`,
      actor(one.actor),
      date(one.at),
    ]);
  return h(
    "section.card.stack.short",
    h("h2", "History"),
    table("History", ["What", "Who", "When"], lines),
  );
}

export function deliveredCard(records) {
  const lines = records.map(
    ({ version, promised, checked, delivered, interval, below_promise }) => [
      `Version ${version}`,
      percent(promised, 0),
      count(checked),
      percent(delivered),
      interval ? `${percent(interval[0], 0)} to ${percent(interval[1], 0)}` : NONE,
      below_promise && badge("bad", "Promise not kept"),
    ],
  );
  const headings = ["Version", "#Asked", "#Calls checked", "#Right", "#95% interval", ""];
  return h(
    "section.card.stack.short",
    h("h2", "Delivered precision"),
    table("Delivered precision", headings, lines),
  );
}
