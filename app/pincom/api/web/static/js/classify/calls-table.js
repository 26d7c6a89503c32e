// The table of calls, one page at a time, so that its cost does not grow with the batch.

import { button, fill, h } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { badge, classLabel, legend } from "../widgets/figures.js";
import { offer } from "../widgets/options.js";
import { pager } from "../widgets/pager.js";
import { REASONS } from "./reasons.js";
import { openRow } from "./row-details.js";
import { rowSelector } from "./selection.js";

const PAGE_ROWS = 25;
const STATUSES = [
  ["all", "All rows"],
  ["accepted", "Accepted"],
  ["withheld", "Withheld"],
];
const COLUMNS = [
  { label: "Id", values: (sweep) => sweep.id },
  { label: "Class", values: (sweep) => sweep.predicted_class },
  { label: "Confidence", values: (sweep) => sweep.confidence, numeric: true },
  { label: "Precision level", values: (_, state) => state.levels, numeric: true },
];
const TERMS = [
  ["Confidence", "is the chance that this one call is right, if the row is of a known class."],
  [
    "Precision level",
    "is the highest setting of the slider that accepts it. No setting accepts a call that is more likely wrong than right.",
  ],
  ["Press a row", "to see why it was accepted or withheld."],
];

export function callsTable(sweep, colourOf, download, onClassShown) {
  const select = rowSelector(sweep);
  const view = { sortedBy: null, descending: false, search: "", status: "all", className: null };
  const pages = pager(PAGE_ROWS, (rows) => fill(body, Array.from(rows, line)));
  const body = h("tbody");
  const found = h("span.hint", { role: "status" });
  const narrowed = h("span");
  const headings = COLUMNS.map((column) =>
    h(
      column.numeric ? "th.number" : "th",
      { scope: "col" },
      button("sort", column.label, () => sortBy(column)),
    ),
  );
  headings[0].style.width = idWidth(sweep.id);
  const search = h("input", {
    type: "search",
    placeholder: "Search ids and classes",
    "aria-label": "Search ids and classes",
    oninput: () => change({ search: search.value }),
  });
  const status = h("select", {
    "aria-label": "Rows to show",
    onchange: () => change({ status: status.value }),
  });
  let state;

  function line(row) {
    const accepted = state.levels[row] >= state.precision;
    const gene = sweep.mapped_id?.[row];
    return h(
      "tr",
      { onclick: () => openRow(sweep, row, state, colourOf) },
      h(
        "td",
        h("button.cell.id", { type: "button", title: sweep.id[row] }, sweep.id[row]),
        gene && h("small", gene),
      ),
      h("td", classLabel(sweep.predicted_class[row], colourOf)),
      h("td.number", percent(sweep.confidence[row])),
      h("td.number", percent(state.levels[row])),
      h(
        "td",
        accepted ? badge("good", "Accepted") : badge("quiet", REASONS[sweep.reason[row]].label),
      ),
    );
  }

  function refresh(fromStart) {
    const rows = select({ ...view, column: view.sortedBy?.values(sweep, state) ?? null }, state);
    const all = plural(sweep.id.length, "row");
    found.textContent = rows.length === sweep.id.length ? all : `${count(rows.length)} of ${all}`;
    pages.show(rows, fromStart);
    if (!rows.length) fill(body, h("tr.none", h("td", { colspan: 5 }, "No row matches.")));
  }

  function change(what) {
    Object.assign(view, what);
    refresh(true);
  }

  function sortBy(column) {
    const descending = view.sortedBy === column ? !view.descending : Boolean(column.numeric);
    headings.forEach((heading, at) => {
      heading.ariaSort = COLUMNS[at] === column ? (descending ? "descending" : "ascending") : null;
    });
    change({ sortedBy: column, descending });
  }

  function showClass(className) {
    const clear = { "aria-label": `Show every class, not only ${className}` };
    fill(
      narrowed,
      className !== null && button("chip", `${className} ×`, () => showClass(null), clear),
    );
    onClassShown(className);
    change({ className });
  }

  function update(next) {
    state = next;
    refresh(false);
  }

  const head = h("thead", h("tr", headings, h("th", { scope: "col" }, "Call")));
  const element = h(
    "section.card.calls",
    h("div.spread", h("div.inline", h("h2", "Calls"), found, narrowed), download.controls),
    download.element,
    h("div.filters", search, offer(status, STATUSES)),
    h("div.scrolls", h("table", { "aria-label": "Calls" }, head, body)),
    pages.element,
    legend(TERMS),
  );
  return { element, update, showClass };
}

/** Set once for all pages, so that the columns stay put. A few long ids do not crowd the rest. */
function idWidth(ids) {
  const lengths = ids
    .slice(0, 1000)
    .map((id) => id.length)
    .sort((a, b) => a - b);
  const usual = lengths[Math.floor(lengths.length * 0.98)] ?? 0;
  return `${Math.min(Math.max(usual, 8), 18) * 9 + 16}px`;
}
