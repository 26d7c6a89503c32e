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
  const column = optionsGrid([{ name: "label_column", label: "Column of classes", placeholder: "label" }]);
  const labels = dropzone({ label: "True classes", hint: "A table of ids and classes", onChange: changed });
  const go = button("secondary", "Check the accepted calls", check, { hidden: !truth });

  function clear() {
    checking.stop();
    fill(outcome);
  }

  function changed() {
    clear();
    go.hidden = !labels.file;
  }

  function check() {
    clear();
    checking.start(async (run) => {
      const batch = await runJob(`${modelPath(reference)}/batches`, { ...fields, ...asked }, run);
      const form = { file: truth ?? labels.file, ...column.values() };
      const { feedback, warnings } = await runJob(`v1/jobs/${batch.id}/labels`, form, run);
      fill(outcome, verdict(feedback), notes(warnings));
    });
  }

  fill(
    element,
    h("h2", "Were they right?"),
    truth ? h("p.hint", "The model never saw these cells, and their types are known.") : [labels.element, column.element],
    h("div", go),
    checking.element,
    outcome,
  );
  return { element, update: clear };
}

function verdict({ checked, correct, delivered, promised, interval, below_promise }) {
  if (!checked) return notice("warning", "No accepted call has a true class to be checked against.");
  return notice(
    below_promise ? "warning" : "success",
    `${count(correct)} of ${plural(checked, "accepted call")} were right: ${percent(delivered)}, against ` +
      `${percent(promised, 0)} asked (95% interval ${percent(interval[0])} to ${percent(interval[1])}).`,
  );
}
