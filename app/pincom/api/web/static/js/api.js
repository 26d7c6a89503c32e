// Requests to the public API. Paths are relative, so the page also works under a proxy's prefix.

// In session storage the key lasts as long as the tab, and no request carries it unasked.
const KEY = "pincom-key";

export class ApiError extends Error {
  constructor(message, code, status = 0) {
    super(message);
    Object.assign(this, { code, status });
  }

  /** Whether the same request may work later. */
  get passing() {
    return this.code === "no_answer" || this.status === 429 || this.status >= 502;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

export const modelPath = (reference) => `v1/models/${encodeURIComponent(reference)}`;

export const get = (path, options) => request("GET", path, options).then(parse);
export const post = (path, options) => request("POST", path, options).then(parse);
export const remove = (path) => request("DELETE", path);
export const getBlob = (path, options) => request("GET", path, options);

const parse = async (blob) => JSON.parse(await blob.text());

// `fetch` cannot report the progress of an upload.
function request(method, path, { body, signal, onSent, onReceived } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const xhr = new XMLHttpRequest();
    xhr.open(method, path);
    xhr.responseType = "blob";
    if (hasKey()) xhr.setRequestHeader("Authorization", `Bearer ${sessionStorage.getItem(KEY)}`);
    xhr.upload.onprogress = (event) => onSent?.(event.loaded / event.total);
    xhr.onprogress = (event) => onReceived?.(event.loaded / event.total);
    xhr.onload = async () =>
      xhr.status < 400 ? resolve(xhr.response) : reject(await refusal(xhr));
    xhr.onerror = () => reject(noAnswer(body));
    xhr.onabort = () => reject(signal?.reason ?? noAnswer(body));
    signal?.addEventListener("abort", () => xhr.abort());
    xhr.send(body);
  });
}

async function refusal({ response, status }) {
  // A proxy in front of the server may answer with a page of its own.
  const { detail, code } = await parse(response).catch(() => ({}));
  const message = detail ?? `The server answered with status ${status}. Try again in a moment.`;
  return new ApiError(message, code, status);
}

function noAnswer(body) {
  const upload = body ? " If you have changed the file since choosing it, choose it again." : "";
  const message = `The server did not answer. Check that it is running, then try again.${upload}`;
  return new ApiError(message, "no_answer");
}
