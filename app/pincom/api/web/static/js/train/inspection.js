// Ask the server what it makes of the files, and again after each correction.

import { fill, h } from "../dom.js";
import { runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { table } from "../widgets/figures.js";
import { correctionFields } from "./corrections.js";
import { understood } from "./understood.js";

const EXAMPLE = [
  ["cell_1", "T cell", "3.1", "0", "0.4"],
  ["cell_2", "B cell", "0", "2.8", "0"],
  ["cell_3", "", "0.2", "0", "4.5"],
];

/** `onReady` is given the form fields that training would take, or null while it would refuse. */
export function inspectionStep(scope, onReady) {
  const reading = activity(scope);
  const corrections = correctionFields(read);
  const findings = h("div.stack.findings");
  const waiting = example();
  let files = {};

  function inspect(chosen, newMatrix) {
    files = chosen;
    corrections.reset(newMatrix);
    fill(findings);
    read();
  }

  function read() {
    onReady(null);
    [waiting.hidden, corrections.element.hidden] = [Boolean(files.matrix), !files.matrix];
    if (!files.matrix) return reading.stop();
    // The page shows one class a row, so it trains from gene sets by the paper's rule.
    const fields = { ...files, ...corrections.values(), exclusive: true };
    findings.inert = true;
    reading.start(async (run) => {
      const { inspection } = await runJob("v1/inspections", fields, run);
      corrections.offer(inspection);
      fill(findings, understood(inspection, scope, corrections.chooseClasses)).inert = false;
      onReady(inspection.labelling ? fields : null);
    });
  }

  const title = h("h2.step", "Check what was understood");
  const parts = [title, waiting, corrections.element, reading.element, findings];
  return { element: h("section.card.stack", parts), inspect };
}

const example = () =>
  h(
    "div.pair",
    h(
      "p.hint",
      "Add a matrix to see its rows, columns and classes. The simplest is a table like this one, " +
        "where an empty label means unknown. Samples may also be in columns, with their classes " +
        "in a second file.",
    ),
    table("Example", ["id", "label", "#CD3D", "#MS4A1", "#LYZ"], EXAMPLE),
  );
