//! `workdsh search`.

use anyhow::Result;
use console::{Term, style};
use journal::PageKind;

use crate::output::{self, inert};
use crate::place::Place;
use crate::terminal::Screen;
use crate::terminal::markdown::wrap;

/// Search the project's wiki and skills; it needs no model
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  workdsh search \"flaky login test\"\n  workdsh search --json --limit 3 deploy"
)]
pub struct Arguments {
    /// Any text, best in quotes
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// More of it
    words: Vec<String>,
    /// Show at most this many, the best first
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u32,
    /// Print a JSON array of {id, kind, title, snippet, path, stale}
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let query = [vec![self.query], self.words].concat().join(" ");
        let hits = place.open()?.search(&query, self.limit as usize)?;
        if self.json {
            return output::json(&hits);
        }
        if hits.is_empty() {
            output::note(
                "No page or skill matches. `workdsh forge status` says how many there are.",
            );
        }
        let width = Screen::new(Term::stdout()).width();
        let entries = hits.iter().map(|hit| {
            let title = style(inert(&hit.title)).bold();
            let skill = style(if hit.kind == PageKind::Skill { " [skill]" } else { "" }).magenta();
            let stale = style(if hit.stale { " [stale]" } else { "" }).yellow();
            let snippet = wrap(&format!("  {}", inert(&hit.snippet)), 2, width);
            format!("{title}{skill}{stale}\n{snippet}  {}\n", style(inert(&hit.path)).dim())
        });
        output::show(&entries.collect::<Vec<_>>().join("\n"))
    }
}
