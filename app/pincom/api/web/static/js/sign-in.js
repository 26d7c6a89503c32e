// Asking for a key, and giving it up.

import { forgetKey, keepKey } from "./api.js";
import { button, h } from "./dom.js";
import { connect, server } from "./session.js";
import { activity } from "./widgets/activity.js";

export function signInView(onSignedIn) {
  const checking = activity();
  const key = h("input", { type: "password", required: true, autocomplete: "off" });

  function onsubmit(event) {
    event.preventDefault();
    checking.start(async () => {
      // Encoded, as a header cannot hold every character that can be pasted.
      keepKey(encodeURIComponent(key.value.trim()));
      await connect().catch((error) => {
        forgetKey();
        throw error;
      });
      onSignedIn();
    });
  }

  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "This server needs a key"),
    h("p.hint", "Whoever runs it can make you one. It is kept until you close this tab."),
    h("label.field", h("span", "Key"), key),
    checking.element,
    h("button.primary", "Sign in"),
  );
}

export function account() {
  const signOut = () => {
    sessionStorage.clear();
    location.reload();
  };
  return [
    h("span.hint", `${server.caller.replace("key:", "")} (${server.scope})`),
    button("plain", "Sign out", signOut),
  ];
}
