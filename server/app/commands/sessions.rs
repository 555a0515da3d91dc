//! `workdsh sessions`.

use anyhow::Result;
use journal::{Filter, Outcome, SessionId, SessionInfo};
use project::Project;

use crate::output;
use crate::place::Place;
use crate::terminal::figures::{date, table};
use crate::terminal::{Replies, Screen, Transcript};

/// List this workspace's sessions, or show one
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  workdsh sessions --search login\n  workdsh sessions k7m2xq9fde"
)]
pub struct Arguments {
    /// The session to show
    id: Option<SessionId>,
    /// List only those whose tasks or answers hold this text
    #[arg(long, value_name = "TEXT", conflicts_with = "id", allow_hyphen_values = true)]
    search: Option<String>,
    /// List at most this many, the latest first
    #[arg(long, value_name = "N", default_value_t = 50, conflicts_with = "id")]
    limit: u32,
    /// Print the list as a JSON array, or a session as one event a line
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, place: &Place) -> Result<()> {
        let project = place.open()?;
        if self.id.is_some() { self.show(&project) } else { self.list(&project) }
    }

    fn list(self, project: &Project) -> Result<()> {
        let limit = self.limit as usize;
        let filter = Filter { text: self.search.unwrap_or_default(), offset: 0, limit: limit + 1 };
        let mut sessions = project.sessions(&filter)?;
        if sessions.len() > limit {
            sessions.truncate(limit);
            output::note(&format!("These are the latest {limit}. --limit lists more."));
        }
        if self.json {
            return output::json(&sessions);
        }
        if sessions.is_empty() {
            return output::say(&match filter.text.as_str() {
                "" => format!(
                    "There is no session in {} yet. `workdsh` starts one.",
                    project.root().display()
                ),
                text => format!("No session mentions \"{text}\"."),
            });
        }
        let row = |session: SessionInfo| {
            let state = state(&session).into();
            [
                session.id.to_string(),
                date(session.updated),
                session.turns.to_string(),
                state,
                session.title,
            ]
        };
        output::show(&table(
            ["Session", "Last used", "Turns", "State", "Task"],
            sessions.into_iter().map(row),
        ))
    }

    fn show(self, project: &Project) -> Result<()> {
        let session = project.session(self.id.as_ref())?;
        let records = project.host.journal.events(&session.id, 0)?;
        let mut records = records.iter().filter(|record| record.event.is_shown());
        if self.json {
            return records.try_for_each(output::json);
        }
        let mut transcript =
            Transcript::new(Replies::Replayed, Screen::new(console::Term::stdout()).width());
        records.for_each(|record| transcript.add(record));
        output::show(&transcript.take())
    }
}

fn state(session: &SessionInfo) -> &'static str {
    match session.outcome {
        None if session.running => "running",
        None => "interrupted",
        Some(Outcome::Done) => "done",
        Some(Outcome::Failed) => "failed",
        Some(Outcome::Limit) => "at a limit",
        Some(Outcome::Question) => "at a question",
        Some(Outcome::Cancelled) => "cancelled",
    }
}
