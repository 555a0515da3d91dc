//! The git commands that discard work, or publish it.

use std::path::Path;

use super::arguments::Arguments;
use super::{UNCLEAR, UNKNOWN, Verdict};

const VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";

const DISCARDS: Verdict = Verdict::Ask("discards uncommitted work");
const DROPS: Verdict = Verdict::Ask("drops commits or stashes that may be kept nowhere else");

/// `absolute` gives the absolute form of a path in the command.
pub(super) fn judge(arguments: Arguments, absolute: impl Fn(&str) -> String) -> Verdict {
    let (options, rest) = arguments.split(VALUED);
    let Some((verb, rest)) = rest.split_first() else { return Verdict::Run };
    let arguments = Arguments(rest);
    let (forced, dry) = (arguments.has("f", "force"), arguments.has("n", "dry-run"));
    let first = arguments.operands().next().unwrap_or_default();
    // Only the disk can tell `git checkout file` from `git checkout branch`.
    let names_files = || {
        let is_path = |word: &str| word.contains(['*', ':']) || Path::new(&absolute(word)).exists();
        rest.iter().rev().skip(1).any(|word| word == "--")
            || !arguments.has("bBt", "orphan")
                && (first == "."
                    || arguments.operands().count() > 1
                    || !first.is_empty() && is_path(first))
    };
    match verb.as_str() {
        _ if verb.contains(UNKNOWN) || options.iter().any(|word| word.starts_with("alias.")) => {
            UNCLEAR
        }
        _ if arguments.holds(&["--help"]) => Verdict::Run,
        "push" => Verdict::AskToLeave("changes a remote repository"),
        "reset" if arguments.has("", "hard") || arguments.has("", "merge") => DISCARDS,
        "clean" if !dry => Verdict::Ask("deletes files that git does not track"),
        "checkout" if forced || names_files() => DISCARDS,
        "switch" if forced || arguments.has("", "discard-changes") => DISCARDS,
        "restore" if !arguments.has("S", "staged") || arguments.has("W", "worktree") => DISCARDS,
        "rm" if forced && !dry && !arguments.has("", "cached") => DISCARDS,
        "checkout-index" if forced => DISCARDS,
        "read-tree" if arguments.has("", "reset") && arguments.has("u", "") => DISCARDS,
        "worktree" | "submodule" if forced && matches!(first, "remove" | "deinit" | "update") => {
            DISCARDS
        }
        "stash" if matches!(first, "drop" | "clear") => DROPS,
        "branch" if arguments.has("D", "") || forced && arguments.has("d", "delete") => DROPS,
        "reflog" if matches!(first, "expire" | "delete") => DROPS,
        "filter-branch" | "filter-repo" | "prune" => DROPS,
        _ => Verdict::Run,
    }
}
