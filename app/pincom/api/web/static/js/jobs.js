// Submit a job and follow it. `run` is what an activity hands to its work: {signal, report}.

import { ApiError, get, getBlob, post } from "./api.js";
import { bytes } from "./format.js";
import { server } from "./session.js";
import { forgetUpload, uploadId } from "./uploads.js";

const FIRST_PAUSE_MS = 40;
const LONGEST_PAUSE_MS = 500;
// A job outlives a restart of the server, so an outage of about a minute is waited out.
const MOST_FAILED_POLLS = 120;

export const runJob = async (path, fields, run) =>
  follow((await submit(path, fields, run)).id, run);

/**
 * Fields are text, files or lists of text, and empty ones are left to the server's defaults.
 * The file in `matrix` is sent only if the server does not hold it yet.
 */
export async function submit(path, { matrix, ...fields }, run) {
  checkSize([matrix, ...Object.values(fields)]);
  run.report("Uploading", 0);
  const send = async () => {
    const body = form({ ...fields, upload: matrix && (await uploadId(matrix, run)) });
    run.report("Reading");
    return post(path, { body, signal: run.signal });
  };
  return send().catch((error) => {
    if (error.code !== "unknown_upload") throw error;
    forgetUpload(matrix);
    return send();
  });
}

function form(fields) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat())
      if (value != null && value !== "") body.append(name, value);
  }
  return body;
}

// A browser that is refused in mid-upload reports a broken connection, and not the reason.
function checkSize(values) {
  const size = values.reduce((sum, value) => sum + (value?.size ?? 0), 0);
  const limit = server.limits.max_upload_bytes;
  if (size > limit) {
    const remedy = "Compress it with gzip or zip, or split it.";
    const message = `The upload is ${bytes(size)}, and this server takes ${bytes(limit)}. ${remedy}`;
    throw new ApiError(message, "upload_too_large");
  }
}

/** The finished job. Aborting the run cancels it on the server too. */
export async function follow(id, { signal, report }) {
  // It may have ended meanwhile, and then there is nothing to cancel.
  const cancel = () => post(`v1/jobs/${id}/cancel`).catch(() => {});
  signal.addEventListener("abort", cancel);
  try {
    let failures = 0;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.3, LONGEST_PAUSE_MS)) {
      const job = await get(`v1/jobs/${id}`, { signal }).catch((error) => {
        if (!error.passing || ++failures > MOST_FAILED_POLLS) throw error;
      });
      if (job?.status === "done") return job;
      if (job?.finished_at) throw new ApiError(job.error ?? "The job was cancelled.", job.code);
      if (job) failures = 0;
      report(stageOf(job), job?.progress);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

export function fetchResult(job, { signal, report }) {
  const onReceived = (share) => report("Fetching the result", share);
  return getBlob(`v1/jobs/${job.id}/result`, { signal, onReceived });
}

function stageOf(job) {
  if (!job) return "Waiting for the server to come back";
  return job.status === "queued" ? "Waiting for a free worker" : (job.stage ?? "Starting");
}
