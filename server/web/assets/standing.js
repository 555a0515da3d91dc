// The word and the colour for where a turn stands.

const STANDINGS = {
  running: { word: "Running", tone: "live" },
  asking: { word: "Needs you", tone: "warn" },
  done: { word: "Done", tone: "good" },
  failed: { word: "Failed", tone: "bad" },
  limit: { word: "Reached a limit", tone: "warn" },
  question: { word: "Stopped at a question", tone: "warn" },
  cancelled: { word: "Stopped", tone: "" },
  interrupted: { word: "Interrupted", tone: "warn" },
};

/** @typedef {keyof typeof STANDINGS | null} State a turn with no outcome was cut off */

/** @param {State} state */
export const standing = (state) => STANDINGS[state ?? "interrupted"];
