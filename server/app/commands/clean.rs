//! `workdsh clean`.

use anyhow::Result;
use jiff::{Span, Timestamp, tz::TimeZone};

use crate::output;
use crate::place::Place;
use crate::terminal::figures::count;

/// Delete this workspace's old sessions; the wiki and the skills stay
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  workdsh clean --older-than 30d\n  workdsh clean --older-than 12h --all"
)]
pub struct Arguments {
    /// Those not used for this long, such as 12h, 30d, 2w or 6mo
    #[arg(long, value_name = "AGE", value_parser = time_ago)]
    older_than: Timestamp,
    /// In every workspace
    #[arg(long)]
    all: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let project = place.open()?;
        let workspace = (!self.all).then(|| project.root());
        let deleted = project.host.journal.clean(workspace, self.older_than.as_millisecond())?;
        output::say(&format!("Deleted {}.", count(deleted, "session")))
    }
}

fn time_ago(age: &str) -> Result<Timestamp, &'static str> {
    // Whoever means months by `6m` would lose all but the last six minutes.
    if age.trim_end().ends_with(['m', 'M']) {
        return Err("write `min` for minutes or `mo` for months");
    }
    let span = age.trim().to_lowercase().parse::<Span>().ok().filter(|span| !span.is_negative());
    let then = span
        .and_then(|span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span).ok());
    then.map(|then| then.timestamp())
        .ok_or("write a number and a unit, such as 12h, 30d, 2w or 6mo")
}
