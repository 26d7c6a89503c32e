// The fields that correct how the files were read. An inspection supplies their choices.

import { h } from "../dom.js";
import { CHOSEN_SETS, GENE_SETS, LABELLING, READING } from "../fields.js";
import { count, plural } from "../format.js";
import { checklist } from "../widgets/checklist.js";
import { folded, optionsGrid } from "../widgets/options.js";

export function correctionFields(onchange) {
  const [labelling, setSizes, format] = [LABELLING, GENE_SETS, READING].map((fields) =>
    optionsGrid(fields, onchange),
  );
  const sets = checklist(CHOSEN_SETS, onchange);
  const geneSets = folded("Choose gene sets", h("div.stack", setSizes.element, sets.element));

  /** Corrections to other files would only mislead. */
  function reset(newMatrix) {
    for (const part of [labelling, setSizes, sets]) part.reset();
    if (newMatrix) format.reset();
    geneSets.hidden = true;
  }

  function offerColumns({ label_candidates, row_annotations, column_annotations, gene_sets }) {
    const detected = ["", "as detected"];
    const sizes = new Map(
      label_candidates.map(({ name, classes }) => [name, Object.keys(classes).length]),
    );
    const names = [...new Set([...sizes.keys(), ...row_annotations, ...column_annotations])];
    const described = (name) =>
      sizes.has(name) ? `${name} (${plural(sizes.get(name), "class", "classes")})` : name;
    labelling.offer("label_column", [detected, ...names.map((name) => [name, described(name)])]);
    labelling.offer("group_column", [detected, ...names.map((name) => [name, name])]);
    labelling.show("label_column", !gene_sets);
  }

  function offer(inspection) {
    const { gene_sets: found, label_problem } = inspection;
    offerColumns(inspection);
    geneSets.hidden = !found;
    if (!found) return;
    if (label_problem) geneSets.open = true;
    // Only a GAF has branches, and only a GAF counts annotations.
    setSizes.show("aspect", found.annotations !== null);
    const sizes = Object.entries(found.sizes);
    sets.offer(sizes.map(([name, size]) => [name, `${name} (${count(size)})`]));
  }

  return {
    element: h(
      "div.stack",
      { hidden: true },
      labelling.element,
      geneSets,
      folded("Reading options", format.element),
    ),
    values: () => Object.assign({}, ...[labelling, setSizes, sets, format].map((p) => p.values())),
    chooseClasses: (column) => labelling.choose("label_column", column),
    reset,
    offer,
  };
}
