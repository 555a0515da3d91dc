//! What a tool is, and what it may use while it runs.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use journal::{Event, Question};
use model::ToolSpec;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Session;

/// Cancelling a turn drops the future of `run`, so a tool cleans up on drop.
#[async_trait]
pub trait Tool: Send + Sync {
    /// Must not change within a session, or the provider's prompt cache misses.
    fn spec(&self) -> ToolSpec;

    /// One line for people, such as "Read src/main.rs". The arguments are not checked yet.
    fn title(&self, arguments: &Value) -> String;

    /// Read-only calls of one round run side by side, and are run again after a crash.
    fn read_only(&self) -> bool {
        false
    }

    /// Whether making this very call twice in a row is reasonable, as it is to poll.
    fn repeatable(&self, _arguments: &Value) -> bool {
        false
    }

    /// An error goes to the model, so it names the cause and the next step.
    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output>;
}

/// Tools that come and go: those of MCP servers.
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// The tools to offer in the next request, described in about `budget` bytes at most.
    async fn offered(&self, session: &Session, budget: usize) -> Vec<Arc<dyn Tool>>;

    /// A tool that the model called although it was not offered, such as one whose server is starting again.
    async fn find(&self, name: &str) -> Option<Arc<dyn Tool>>;
}

#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    /// The tool ran and reports a failure, as a command does with its exit status.
    pub failed: bool,
    pub exit_code: Option<i32>,
    pub diff: Option<String>,
    /// The user allowed the model to see this secrets file. All other output is masked.
    pub unmasked: bool,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// One call's view of its session.
pub struct Context<'a> {
    pub session: &'a Session,
    /// The id of the call.
    pub call: &'a str,
    /// The most bytes that a result may have. The loop cuts the middle out of a longer one.
    pub budget: usize,
    /// How long the call has waited for the user, which is no part of its duration.
    pub(crate) waited: Mutex<Duration>,
}

impl Context<'_> {
    /// Returns once the user has said yes. Only for a call that has had no effect yet: if the turn
    /// stops at the question, a resumed turn makes the call again.
    pub async fn ask(&self, question: Question) -> Result<()> {
        self.wait_for_user(self.session.ask(self.call, question)).await
    }

    /// The same for a call that may have had an effect, and so is never made again.
    pub async fn ask_midway(&self, question: Question) -> Result<()> {
        self.wait_for_user(self.session.ask(&format!("{}-after", self.call), question)).await
    }

    /// Returns once the agent's edits are on disk, so that no program sees stale files. As with
    /// `ask`, the call must have had no effect yet.
    pub async fn save_edits(&self) -> Result<()> {
        let workspace = &self.session.workspace;
        let unsaved = workspace.editor().save().await;
        if !unsaved.is_empty() {
            let paths = unsaved.iter().map(|path| workspace.relative(path)).collect();
            self.session.record(Event::SaveNeeded { paths })?;
            self.wait_for_user(workspace.editor().saved()).await;
            self.session.record(Event::Saved)?;
        }
        // A program must not run on other files than the model believes it does.
        self.session.discarded_edits().map_or(Ok(()), |news| Err(anyhow!("Not run. {news}")))
    }

    async fn wait_for_user<T>(&self, wait: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let result = wait.await;
        *self.waited.lock().unwrap() += began.elapsed();
        result
    }

    pub fn progress(&self, text: String) {
        self.session.announce(Event::ToolProgress { id: self.call.to_owned(), text });
    }
}

/// Describes a tool by the type of its arguments, whose doc comments the model reads.
pub fn spec<Arguments: JsonSchema>(name: &str) -> ToolSpec {
    // Every byte is sent with every request, and these say nothing that a model needs.
    let trim = RecursiveTransform(|schema: &mut schemars::Schema| {
        for key in ["title", "format", "minimum", "default"] {
            schema.remove(key);
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types[0].clone());
        }
    });
    let settings = SchemaSettings::draft07().with_transform(trim).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<Arguments>();
    let description = schema.remove("description");
    let description = description.as_ref().and_then(Value::as_str).unwrap_or_default();
    ToolSpec {
        name: name.into(),
        description: description.replace('\n', " "),
        parameters: schema.into(),
    }
}

/// Checks a call's arguments.
pub fn parse<Arguments: DeserializeOwned>(arguments: Value) -> Result<Arguments> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| anyhow!("Wrong arguments: {error}. Correct them and call the tool again."))
}
