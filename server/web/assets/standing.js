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

/** @param {keyof typeof STANDINGS | null} state a turn with no outcome was cut off */
export const standing = (state) => STANDINGS[state ?? "interrupted"];
