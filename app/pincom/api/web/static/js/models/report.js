// A version's report. It is fetched with the key, so a frame cannot simply link to it.

import { getBlob, modelPath } from "../api.js";
import { button, fill, h, link, save } from "../dom.js";
import { loaded } from "../widgets/activity.js";

export function reportView(reference = "") {
  const [name, version] = reference.split("@");
  const actions = h("div.inline");
  const report = loaded(async () => {
    const page = await getBlob(`${modelPath(reference)}/report`);
    fill(
      actions,
      button("secondary", "Download", () => save(page, `${reference}-report.html`)),
      link("primary", "Classify new data", `#/classify/${reference}`),
    );
    return frame(await page.text());
  }, "Drawing the figures, which takes some seconds the first time…");
  const title = h("h1", version ? `Report on version ${version}` : "Report");
  const heading = h(
    "header.spread",
    h("div", link("crumb", name, `#/models/${name}`), title),
    actions,
  );
  return h("section.stack", heading, report);
}

/** The frame's sandbox and its content policy each keep a report from running any script. */
function frame(html) {
  function onload() {
    const root = element.contentDocument.documentElement;
    root.innerHTML = html;
    new ResizeObserver(() => (element.height = root.offsetHeight + 1)).observe(root);
  }
  const sandbox = "allow-same-origin allow-downloads";
  const element = h("iframe.report", {
    title: "Report",
    src: "static/report-frame.html",
    sandbox,
    onload,
  });
  return element;
}
