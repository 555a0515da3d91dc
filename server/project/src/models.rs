//! Listing the configured models, and switching between them.

use anyhow::Result;
use journal::{Event, SessionId};
use serde::Serialize;

use crate::settings::DEFAULT_MODEL;
use crate::{Input, Project};

#[derive(Clone, Debug, Serialize)]
pub struct ModelChoice {
    /// Its name in the settings: `default`, or a key of `models`.
    pub name: String,
    /// The provider's name for it.
    pub model: String,
    pub current: bool,
}

impl Project {
    /// `current` marks the session's model or, with no session, the one that new sessions get.
    pub fn models(&self, session: Option<&SessionId>) -> Result<Vec<ModelChoice>> {
        let chosen = match session {
            Some(session) => self.host.journal.last(session, "model_chosen")?.and_then(|record| {
                match record.event {
                    Event::ModelChosen { name } => Some(name),
                    _ => None,
                }
            }),
            None => self.model.lock().unwrap().clone(),
        };
        let settings = self.settings()?;
        let current =
            settings.find_model(chosen.as_deref()).map_or(DEFAULT_MODEL.into(), |(name, _)| name);
        let choices = settings.model_settings().map(|(name, model)| ModelChoice {
            current: name == current,
            model: model.name().into(),
            name,
        });
        Ok(choices.collect())
    }

    /// Switches the session from its next turn on or, with no session, the sessions that this process starts.
    pub fn switch_model(&self, session: Option<&SessionId>, name: &str) -> Result<()> {
        self.settings()?.model(Some(name))?;
        match session {
            Some(session) => {
                let session = self.session(Some(session))?.id;
                self.publish(
                    self.host.journal.append(&session, Event::ModelChosen { name: name.into() })?,
                );
            }
            None => *self.model.lock().unwrap() = Some(name.into()),
        }
        Ok(())
    }

    pub(crate) fn model_command(
        &self,
        Input { text: name, session, .. }: &Input,
    ) -> Result<String> {
        if !name.is_empty() {
            self.switch_model(session.as_ref(), name)?;
            return Ok(format!("The model is now {name}."));
        }
        let line = |ModelChoice { name, model, current }| {
            format!("- `{name}`: {model}{}\n", if current { " (in use)" } else { "" })
        };
        Ok(self.models(session.as_ref())?.into_iter().map(line).collect())
    }
}
