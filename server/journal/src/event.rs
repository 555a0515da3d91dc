//! What can happen in a session. The JSON form of these types is both the stored format and the public one.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Names a session. It is short enough to type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    pub fn random() -> Self {
        Self(random_name())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for SessionId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Ten characters, none of which can be mistaken for another.
pub fn random_name() -> String {
    const LETTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    (0..10).map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())])).collect()
}

/// An event with its place in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub session: SessionId,
    #[serde(flatten)]
    pub event: Event,
    /// Grows with every stored event. An event that only passes by has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<i64>,
    /// Milliseconds since 1970.
    pub at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    /// The user gave a task, or asked to go on with the last one (`resumed`, which repeats its `task`).
    TurnStarted {
        task: String,
        /// What the editor showed (file, selection, diagnostics), as the model reads it.
        context: String,
        model: String,
        resumed: bool,
    },
    /// The system prompt, fixed when the session starts.
    Instructions {
        text: String,
    },
    /// The user wrote during a turn.
    Steered {
        text: String,
        /// What the editor showed.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        context: String,
    },
    /// The loop told the model something: to make the call that it had only described, or that an edit was discarded.
    Nudged {
        text: String,
    },
    /// A fragment of the reply that is streaming in.
    Text {
        text: String,
    },
    /// A fragment of its reasoning.
    Reasoning {
        text: String,
    },
    /// The request failed and is sent again. The fragments since the last `Reply` are void.
    Retrying {
        reason: String,
        seconds: f64,
    },
    /// The model's whole message. It takes the place of the fragments before it.
    Reply(Reply),
    ToolStarted {
        id: String,
        name: String,
        arguments: Value,
        /// One line for people, such as "Read src/main.rs".
        title: String,
    },
    ToolProgress {
        id: String,
        text: String,
    },
    ToolFinished {
        id: String,
        name: String,
        status: Status,
        /// What the model reads.
        output: String,
        ms: f64,
        /// A command's exit status.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
        /// An edit, as a unified diff of bounded size.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        diff: Option<String>,
    },
    /// The tool call `call` is about to change a file. `before` and `after` name snapshots; a new file has no `before`.
    Edit {
        call: String,
        path: String,
        before: Option<String>,
        after: String,
        /// The file's legacy encoding, which its new text may no longer give away.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        encoding: Option<String>,
    },
    /// The edits to `paths` of the turn whose `TurnStarted` has the number `turn` were taken back.
    /// With no paths: the user was told that the rest cannot be.
    Undone {
        turn: i64,
        paths: Vec<String>,
    },
    Plan {
        steps: Vec<Step>,
    },
    /// The tool call `call` waits for the user.
    Approval {
        id: String,
        call: String,
        #[serde(flatten)]
        question: Question,
    },
    Answered {
        id: String,
        #[serde(flatten)]
        answer: Answer,
    },
    /// A command waits until the user has saved these files.
    SaveNeeded {
        paths: Vec<String>,
    },
    /// The user saved them.
    Saved,
    /// For the model, `summary` now stands for the events numbered below `kept_from`.
    Compacted {
        summary: String,
        kept_from: i64,
        model: String,
        usage: Usage,
    },
    /// The session's later requests go to the model of this name in the settings.
    ModelChosen {
        name: String,
    },
    /// The agent was shown this knowledge.
    Recalled {
        pages: Vec<PageRef>,
    },
    /// The forge wrote this knowledge from the session's turns.
    Learned {
        pages: Vec<PageRef>,
    },
    /// Something that the user should know, such as an MCP server that did not start.
    Notice {
        text: String,
    },
    /// Calls and questions that are still open end here too.
    TurnEnded {
        outcome: Outcome,
        /// The answer when the turn is `Done`; otherwise why it stopped and what to do next.
        text: String,
        rounds: u32,
        usage: Usage,
    },
}

impl Event {
    /// Fragments pass by: a later event holds them whole.
    pub fn is_stored(&self) -> bool {
        !matches!(self, Self::Text { .. } | Self::Reasoning { .. } | Self::ToolProgress { .. })
    }

    /// Bookkeeping is stored, but is not sent to front ends.
    pub fn is_shown(&self) -> bool {
        match self {
            Self::Instructions { .. } | Self::Edit { .. } => false,
            Self::Undone { paths, .. } => !paths.is_empty(),
            _ => true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<Call>,
    /// The model that wrote it.
    pub model: String,
    pub usage: Usage,
    /// It ran into the model's output limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// What only the provider that wrote the reply understands, and wants back: signatures of its reasoning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
}

/// Tokens. `cached` is the part of `input` that the provider's prompt cache covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.output += other.output;
    }
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Failed,
    /// The user said no.
    Denied,
    /// A cancel or a crash cut it off, so it may or may not have had its effect.
    Interrupted,
    /// It never ran.
    Skipped,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Failed,
    /// It reached the round limit, or went round in circles.
    Limit,
    /// It had a question and nobody to ask.
    Question,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What the agent wants to do, in full, such as "Run `git push`".
    pub title: String,
    /// Why that needs a yes.
    pub reason: String,
    /// A yes for the session covers later questions of the same scope.
    pub scope: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Answer {
    Once,
    Session,
    No {
        /// The model reads it.
        #[serde(default)]
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: String,
    pub status: StepStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub result: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
}

/// A wiki page or a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageRef {
    pub id: String,
    pub kind: PageKind,
    pub title: String,
    /// Relative to the workspace.
    pub path: String,
    pub stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PageKind {
    Wiki,
    Skill,
}
