//! The few lines of a tool's result that show under its title.

use console::{style, truncate_str};

use super::figures::count;
use super::markdown::{diff_line, wrap};
use crate::output::inert;

const DIFF_LINES: usize = 40;
const OUTPUT_LINES: usize = 5;
/// For lines that no terminal ends.
const MAX_COLUMNS: usize = 400;

pub fn of_diff(diff: &str, width: usize) -> String {
    let mut lines = diff.lines().skip_while(|line| !line.starts_with("@@"));
    let shown =
        lines.by_ref().take(DIFF_LINES).map(|line| format!("  {}\n", diff_line(&cut(line, width))));
    shown.collect::<String>() + &more(lines.count())
}

/// A command says at its end how it went.
pub fn of_command(output: &str, width: usize) -> String {
    let lines = output.lines().filter(|line| !line.trim().is_empty());
    let hidden = lines.clone().count().saturating_sub(OUTPUT_LINES);
    let shown = lines.skip(hidden).map(|line| format!("  {}\n", style(cut(line, width)).dim()));
    more(hidden) + &shown.collect::<String>()
}

pub fn of_error(output: &str, width: usize) -> String {
    let mut lines = output.trim_end().lines();
    let rows = |line| wrap(&format!("  {}", style(cut(line, MAX_COLUMNS)).dim()), 2, width);
    lines.by_ref().take(OUTPUT_LINES).map(rows).collect::<String>() + &more(lines.count())
}

/// As much of a line as fits beside a mark.
pub fn cut(line: &str, width: usize) -> String {
    truncate_str(&inert(line).replace('\t', "    "), width.clamp(10, MAX_COLUMNS) - 2, "…")
        .into_owned()
}

fn more(lines: usize) -> String {
    if lines == 0 {
        String::new()
    } else {
        format!("  {}\n", style(format!("… {}", count(lines, "more line"))).dim())
    }
}
