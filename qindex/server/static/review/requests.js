// The changes that a moderator can make, as requests for the outbox.

// Not randomUUID, which a page served over plain HTTP lacks.
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A `duplicate` of null deletes. `replaces` is the id of the verdict that the moderator saw. */
export function change({ question1, question2 }, duplicate, moderator, replaces = null) {
  const body = { question1, question2, duplicate, moderator, replaces };
  return { method: "PUT", path: `review/changes/${newId()}`, body };
}

export const skip = (pair) => ({ method: "PUT", path: `review/skips/${pair.id}` });

export const unskipAll = (kind) => ({ method: "DELETE", path: "review/skips", query: { kind } });

/** Of a change or a skip. */
export function undoOf({ path, body }) {
  if (!body) return { method: "DELETE", path };
  const { question1, question2 } = body;
  return { method: "POST", path: `${path}/undo`, body: { question1, question2 } };
}
