// Ask before something that cannot be undone.

import { button, h, openDialog } from "../dom.js";

export function confirmThen(question, consequence, label, act) {
  const agree = () => {
    dialog.close();
    act();
  };
  const dialog = openDialog(
    "question",
    question,
    h("h2", question),
    h("p", consequence),
    h(
      "div.inline",
      button("secondary", "Keep it", () => dialog.close()),
      button("primary.danger", label, agree),
    ),
  );
}
