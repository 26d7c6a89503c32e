// Ask the server what it makes of the files, and again after each correction.

import { fill, h } from "../dom.js";
import { GENE_SETS, LABELLING, READING } from "../fields.js";
import { count, plural } from "../format.js";
import { runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { folded, optionsGrid } from "../widgets/options.js";
import { understood } from "./understood.js";

/** `onReady` is given the form fields that training would take, or null while it would refuse. */
export function inspectionStep(scope, onReady) {
  const reading = activity(scope);
  const [labelling, geneSets, format] = [LABELLING, GENE_SETS, READING].map((fields) =>
    optionsGrid(fields, read),
  );
  const findings = h("div.stack.findings");
  const corrections = h(
    "div.stack",
    { hidden: true },
    labelling.element,
    geneSets.element,
    folded("Reading options", format.element),
  );
  const waiting = h("p.hint", "Add a matrix to see its rows, columns and classes.");
  let files = {};

  function inspect(chosen, newMatrix) {
    files = chosen;
    // Corrections to other files would only mislead.
    for (const grid of newMatrix ? [labelling, geneSets, format] : [labelling, geneSets])
      grid.reset();
    geneSets.element.hidden = true;
    fill(findings);
    read();
  }

  function read() {
    onReady(null);
    [waiting.hidden, corrections.hidden] = [Boolean(files.file), !files.file];
    if (!files.file) return reading.stop();
    const fields = { ...files, ...labelling.values(), ...geneSets.values(), ...format.values() };
    findings.inert = true;
    reading.start(async (run) => {
      const { inspection } = await runJob("v1/inspections", fields, run);
      offerChoices(inspection);
      fill(findings, understood(inspection, scope)).inert = false;
      onReady(inspection.labelling ? fields : null);
    });
  }

  function offerChoices({ label_candidates, row_annotations, column_annotations, gene_sets }) {
    const detected = ["", "as detected"];
    const sizes = new Map(
      label_candidates.map(({ name, classes }) => [name, Object.keys(classes).length]),
    );
    const names = [...new Set([...sizes.keys(), ...row_annotations, ...column_annotations])];
    const described = (name) =>
      sizes.has(name) ? `${name} (${plural(sizes.get(name), "class", "classes")})` : name;
    labelling.offer("label_column", [detected, ...names.map((name) => [name, described(name)])]);
    labelling.offer("group_column", [detected, ...names.map((name) => [name, name])]);
    const sets = Object.entries(gene_sets?.sizes ?? {});
    geneSets.offer(
      "sets",
      sets.map(([name, size]) => [name, `${name} (${count(size)})`]),
    );
    geneSets.element.hidden = !gene_sets;
  }

  const title = h("h2.step", "Check what was understood");
  return {
    element: h("section.card.stack", title, waiting, corrections, reading.element, findings),
    inspect,
  };
}
