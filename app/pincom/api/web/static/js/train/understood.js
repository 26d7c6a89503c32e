// Show an inspection: the shape of the matrix, its corner, and its classes.

import { h } from "../dom.js";
import { count, measurement, plural } from "../format.js";
import { bar, classLabel, palette, table, tile } from "../widgets/figures.js";
import { notes, notice } from "../widgets/notice.js";

const CORNER_COLUMNS = 4;

export function understood(inspection, scope) {
  const { labelling, label_problem, format, rows } = inspection;
  if (!rows)
    return notice(
      "error",
      `This file holds labels (${format}), and no matrix. Add it under “Labels”.`,
    );
  return [
    label_problem && notice("warning", label_problem, scope),
    h(
      "div.tiles",
      labelling ? labelledShape(labelling) : bareShape(inspection),
      values(inspection),
    ),
    h("div.pair", corner(inspection), labelling && classSizes(labelling)),
    notes(inspection.notes, scope),
  ];
}

function labelledShape({ transposed, rows, features, classes, unlabelled, groups, label_column }) {
  const [things, measured] = transposed ? ["columns", "rows"] : ["rows", "columns"];
  return [
    tile(
      "To classify",
      count(rows),
      `the file’s ${things}`,
      groups !== null && `in ${plural(groups, "group")}`,
    ),
    tile("Features", count(features), `the file’s ${measured}`),
    tile(
      "Classes",
      count(Object.keys(classes).length),
      `from “${label_column}”`,
      unlabelled > 0 && `${count(unlabelled)} unlabelled`,
    ),
  ];
}

const bareShape = ({ rows, columns }) => [
  tile("Rows", count(rows)),
  tile("Columns", count(columns)),
];

function values({ minimum, maximum, whole_numbers, missing }) {
  return tile(
    "Values",
    `${measurement(minimum)} to ${measurement(maximum)}`,
    whole_numbers && "whole numbers",
    missing ? `${count(missing)} missing` : "none missing",
  );
}

function corner({ format, row_ids, column_ids, preview }) {
  const headings = column_ids.slice(0, CORNER_COLUMNS).map((name) => `#${name}`);
  const lines = preview.map((line, row) => [
    row_ids[row],
    ...line.slice(0, CORNER_COLUMNS).map(measurement),
  ]);
  return h(
    "div",
    h("h3", `The top left corner (${format})`),
    table("Preview", ["", ...headings], lines),
  );
}

function classSizes({ classes }) {
  const sizes = Object.entries(classes).sort(([, a], [, b]) => b - a);
  const colourOf = palette(Object.keys(classes).sort());
  const lines = sizes.map(([name, size]) => [
    classLabel(name, colourOf),
    bar(size / sizes[0][1], colourOf(name)),
    count(size),
  ]);
  return h(
    "div.class-sizes",
    h("h3", "Classes"),
    table("Classes", ["Class", "", "#Labelled"], lines),
  );
}
