// Hold the accepted calls against true classes, where the user has some.

import { modelPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { dropzone } from "../widgets/dropzone.js";
import { notes, notice } from "../widgets/notice.js";
import { optionsGrid } from "../widgets/options.js";

export function checkCard({ reference, fields, truth }, asked) {
  const element = h("section.card.stack");
  const checking = activity(element);
  const outcome = h("div", { role: "status" });
  const column = optionsGrid([
    { name: "label_column", label: "Column of classes", placeholder: "label" },
  ]);
  column.element.hidden = true;
  const labels = dropzone({
    label: "True classes",
    hint: "If you know some: a table of ids and classes",
    onChange: changed,
  });
  const go = button("secondary", "Check the accepted calls", check, { hidden: !truth });
  // Checking again reuses the batch, or the model's record would count the same calls twice.
  const batches = new Map();

  function clear() {
    checking.stop();
    fill(outcome);
  }

  function changed() {
    clear();
    go.hidden = column.element.hidden = !labels.file;
  }

  function check() {
    clear();
    checking.start(async (run) => {
      const key = JSON.stringify(asked);
      if (!batches.has(key)) {
        batches.set(
          key,
          await runJob(`${modelPath(reference)}/batches`, { ...fields, ...asked }, run),
        );
      }
      const form = { file: truth ?? labels.file, ...column.values() };
      const { feedback, warnings } = await runJob(
        `v1/jobs/${batches.get(key).id}/labels`,
        form,
        run,
      );
      fill(outcome, verdict(feedback), notes(warnings));
    });
  }

  fill(
    element,
    h("h2", "Were they right?"),
    truth
      ? h("p.hint", "The types of these cells are known, and the demo trained without them.")
      : [labels.element, column.element],
    go,
    checking.element,
    outcome,
  );
  return { element, update: clear };
}

function verdict({ checked, correct, delivered, promised, interval, below_promise }) {
  if (!checked)
    return notice("warning", "No accepted call has a true class to be checked against.");
  const shortfall = below_promise
    ? ", so the promise was not kept"
    : ", so the shortfall may be chance";
  return notice(
    delivered < promised ? "warning" : "success",
    `${count(correct)} of ${plural(checked, "accepted call")} were right: ${percent(delivered)}, against ` +
      `${percent(promised, 0)} asked. On more rows like these, expect ${percent(interval[0], 0)} to ` +
      `${percent(interval[1], 0)}${delivered < promised ? shortfall : ""}.`,
  );
}
