import type * as vscode from "vscode";

/** Waits for an event that `fits`, and says whether one came in time. */
export function nextEvent<T>(
  event: vscode.Event<T>,
  fits: (value: T) => boolean,
  ms: number,
): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (came: boolean) => {
      clearTimeout(timer);
      listener.dispose();
      resolve(came);
    };
    const timer = setTimeout(finish, ms, false);
    const listener = event((value) => {
      if (fits(value)) finish(true);
    });
  });
}
