// What the server says of itself and of this visitor's key.

import { get } from "./api.js";

const SCOPES = ["predict", "train", "admin"];

export const server = {};

export async function connect() {
  Object.assign(server, await get("v1/server"));
}

export const may = (scope) => SCOPES.indexOf(server.scope) >= SCOPES.indexOf(scope);

export const needsScope = (action, scope) =>
  `${action} needs a key of scope “${scope}”, and yours is “${server.scope}”. ` +
  "Ask whoever runs this server for one.";
