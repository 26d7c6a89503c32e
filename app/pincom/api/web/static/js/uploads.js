// Send a matrix once. Corrections, training and downloads then name it by its id.

import { post } from "./api.js";

const uploads = new WeakMap();

/** The id of a file on the server. Runs that want the same file share one upload. */
export async function uploadId(file, run) {
  run.signal.throwIfAborted();
  if (!uploads.has(file)) uploads.set(file, begin(file));
  const upload = uploads.get(file);
  upload.runs.add(run);
  // A correction aborts one run and starts the next at once, which must find the upload alive.
  const leave = () =>
    setTimeout(() => {
      upload.runs.delete(run);
      if (upload.runs.size === 0) upload.stop();
    });
  run.signal.addEventListener("abort", leave);
  try {
    return (await upload.answer).id;
  } finally {
    run.signal.removeEventListener("abort", leave);
    upload.runs.delete(run);
  }
}

export const forgetUpload = (file) => uploads.delete(file);

function begin(file) {
  const [runs, sending, body] = [new Set(), new AbortController(), new FormData()];
  body.append("file", file);
  const onSent = (share) => runs.forEach((run) => run.report("Uploading", share));
  const answer = post("v1/uploads", { body, signal: sending.signal, onSent });
  answer.catch(() => forgetUpload(file));
  return { runs, answer, stop: () => sending.abort() };
}
