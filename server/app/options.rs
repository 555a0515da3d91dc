//! The options that several commands share. A doc comment on one of these structs would become their help.

use anyhow::Result;
use journal::SessionId;
use project::Project;

#[derive(clap::Args, Default, PartialEq)]
pub struct TurnOptions {
    /// Use this model: a name under `models` in the settings
    #[arg(long, short, value_name = "NAME")]
    pub model: Option<String>,
    /// Answer every question with yes
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args, Default, PartialEq)]
pub struct SessionOptions {
    /// Go on in this session
    #[arg(long, short, value_name = "ID")]
    session: Option<SessionId>,
    /// Go on in this workspace's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    latest: bool,
}

impl SessionOptions {
    /// Nothing for a new session.
    pub fn chosen(&self, project: &Project) -> Result<Option<SessionId>> {
        let goes_on = self.latest || self.session.is_some();
        goes_on.then(|| Ok(project.session(self.session.as_ref())?.id)).transpose()
    }
}
