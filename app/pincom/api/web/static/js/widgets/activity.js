// A place for work that takes time: its progress while it runs, and its error if it fails.

import { button, fill, h } from "../dom.js";
import { notice } from "./notice.js";

/** `scope` holds the fields that an error may point to. */
export function activity(scope) {
  const element = h("div.activity");
  let current = null;

  function stop() {
    current?.abort();
    current = null;
    fill(element);
  }

  /** Run `work({signal, report})` in place of any earlier work. */
  async function start(work) {
    stop();
    const own = (current = new AbortController());
    const offerAgain = (box) => {
      box.append(button("secondary", "Try again", () => start(work)));
      fill(element, box);
    };
    const cancel = () => {
      stop();
      offerAgain(notice("warning", "Cancelled."));
      element.querySelector("button").focus();
    };
    try {
      await work({ signal: own.signal, report: reporter(own.signal, cancel) });
      if (current === own) fill(element);
    } catch (error) {
      if (current !== own) return;
      const box = notice("error", error.message, scope);
      if (error.passing) offerAgain(box);
      else fill(element, box);
    }
  }

  function reporter(signal, cancel) {
    const stage = h("span", { role: "status" });
    const share = h("span.hint");
    const bar = h("progress", { "aria-label": "Progress" });
    const row = h("div.progress", stage, bar, share, button("plain", "Cancel", cancel));
    return (text, done) => {
      if (signal.aborted) return;
      if (stage.textContent !== text) stage.textContent = text;
      share.textContent = done ? `${Math.floor(done * 100)}%` : "";
      if (done) bar.value = done;
      else bar.removeAttribute("value");
      if (row.parentNode !== element) fill(element, row);
    };
  }

  return { element, start, stop };
}

/** An element that fills itself with what `load` gives, or with the reason why it could not. */
export function loaded(load, waiting = "Loading…") {
  const element = h("div.stack", h("p.hint", waiting));
  load().then(
    (content) => fill(element, content),
    (error) => fill(element, notice("error", error.message)),
  );
  return element;
}
