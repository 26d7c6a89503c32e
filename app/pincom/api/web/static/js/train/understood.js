// Show an inspection: the shape of the matrix, its corner, and its classes.

import { button, h } from "../dom.js";
import { count, measurement, plural } from "../format.js";
import { bar, classLabel, palette, table, tile } from "../widgets/figures.js";
import { notes, notice } from "../widgets/notice.js";

const CORNER_COLUMNS = 4;
const CLASSES_NAMED = 3;

export function understood(inspection, scope, chooseClasses) {
  const { labelling, label_problem, label_problem_code, label_candidates, format, rows } =
    inspection;
  if (!rows)
    return notice(
      "error",
      `This file holds labels (${format}), and no matrix. Add it under “Labels”.`,
    );
  const undecided = label_problem_code === "no_labels" && label_candidates.length > 0;
  return [
    undecided
      ? candidates(label_candidates, chooseClasses)
      : label_problem && notice("warning", label_problem, scope),
    h(
      "div.tiles",
      labelling ? labelledShape(labelling, sourceOfClasses(inspection)) : bareShape(inspection),
      values(inspection),
    ),
    h("div.pair", corner(inspection), labelling && classSizes(labelling)),
    notes(inspection.notes, scope),
  ];
}

function candidates(columns, choose) {
  const offer = ({ name, classes }) => {
    const names = Object.keys(classes);
    const some =
      names.slice(0, CLASSES_NAMED).join(", ") + (names.length > CLASSES_NAMED ? ", …" : "");
    const label = [h("b", name), ` ${plural(names.length, "class", "classes")}`, h("small", some)];
    return button("candidate", label, () => choose(name));
  };
  return h(
    "div.notice.warning",
    h("h3", "Which of these holds the classes?"),
    h("div.options", columns.map(offer)),
    h("p", "If none does, add a file under “Labels”."),
  );
}

function sourceOfClasses({ labelling: { label_column }, label_candidates, gene_sets }) {
  if (gene_sets) return "the gene sets";
  const named = label_candidates.some(({ name }) => name === label_column);
  return named ? `“${label_column}”` : "the labels";
}

function labelledShape(labelling, source) {
  const { transposed, rows, features, classes, unlabelled, groups } = labelling;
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
      `from ${source}`,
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
  return h("div.short", h("h3", "Classes"), table("Classes", ["Class", "", "#Labelled"], lines));
}
