//! One turn, from claiming its session to handing it to the forge.

use std::sync::Arc;
use std::time::{Duration, Instant};

use agent::{Control, History, Session, Tool, ToolSource, Turn};
use anyhow::{Context, Result, ensure};
use journal::{Event, Kind, Outcome, Record, SessionId, Usage};

use crate::{Input, Project, Settings};

/// What a session keeps in memory between its turns. All else is read from the journal.
#[derive(Clone)]
pub(crate) struct Live {
    /// Of its latest turn.
    pub control: Arc<Control>,
    pub since: Instant,
    /// A turn holds this lock, so the next one waits while a cancelled one winds up.
    toolbox: Arc<tokio::sync::Mutex<Option<Toolbox>>>,
}

/// Tools remember things, such as which files were read, so they last as long as the settings that they were made with.
struct Toolbox {
    settings: Arc<Settings>,
    tools: Vec<Arc<dyn Tool>>,
}

impl Live {
    pub fn new(control: Arc<Control>, earlier: Option<Self>) -> Self {
        Self {
            control,
            since: Instant::now(),
            toolbox: earlier.map(|live| live.toolbox).unwrap_or_default(),
        }
    }
}

pub(crate) struct Start {
    pub project: Arc<Project>,
    pub id: SessionId,
    pub live: Live,
    pub settings: Arc<Settings>,
    pub input: Input,
    pub is_new: bool,
    pub resumed: bool,
}

impl Start {
    /// The end is shown last of all, so whoever sees it finds the session free.
    pub async fn run(self: Arc<Self>) {
        let mut toolbox = self.live.toolbox.lock().await;
        toolbox.take_if(|toolbox| !Arc::ptr_eq(&toolbox.settings, &self.settings));
        let toolbox = toolbox.get_or_insert_with(|| Toolbox {
            settings: self.settings.clone(),
            tools: self.tools(),
        });
        // In a task of its own, so that even a panic ends the turn.
        let (start, tools) = (self.clone(), toolbox.tools.clone());
        let turn = tokio::spawn(async move { start.turn(&tools).await }).await;
        let ended = turn.context("WorkDSH has a bug").flatten().unwrap_or_else(|error| {
            let event = Event::TurnEnded {
                outcome: Outcome::Failed,
                text: format!("{error:#}"),
                rounds: 0,
                usage: Usage::default(),
            };
            Record { session: self.id.clone(), event, seq: None, at: journal::now() }
        });
        self.project.hand_over(&self.id).await;
        self.live.control.close();
        self.project.publish(ended);
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let timeout = Duration::from_secs(self.settings.command_timeout.get());
        let mut tools = agent::tools::builtin(self.project.shell(&self.settings), timeout);
        tools.extend(self.project.knowledge_tools());
        tools
    }

    async fn tool_sources(&self) -> Vec<Arc<dyn ToolSource>> {
        vec![self.project.mcp_servers(&self.settings).await]
    }

    async fn turn(&self, tools: &[Arc<dyn Tool>]) -> Result<Record> {
        let Self { project, id, input, settings, .. } = self;
        let journal = &project.host.journal;
        let beside = project.clone();
        tokio::task::spawn_blocking(move || {
            beside.workspace.find_secrets();
            // The end of the turn tries again, and reports a fault.
            beside.catch_up().ok()
        });
        let sources = self.tool_sources().await;

        let mut history = History::default();
        if !self.is_new {
            ensure!(
                project.session(Some(id))?.kind == Kind::Task,
                "Session {id} is the forge's own. Start a new one."
            );
        }
        let _claim = journal.claim(id)?;
        if !self.is_new {
            journal.replay(id, 0, |record| history.apply(record))?;
        }
        let model = settings.model(input.model.as_deref().or(history.model.as_deref()))?;
        let window = self.live.control.unless_cancelled(model.window()).await.unwrap_or(usize::MAX);
        let budget = agent::result_budget(window);
        let task = if self.resumed {
            history.unfinished.clone().context("There is nothing to resume.")?
        } else {
            input.text.clone()
        };
        let too_long = || {
            format!(
                "The task does not fit in the window of {}. Put the text in a file and name that.",
                model.name()
            )
        };
        ensure!(task.len() / 3 < window, too_long());

        let session = self.session(std::mem::take(&mut history.allowed));
        journal.create(
            id,
            project.root(),
            Kind::Task,
            &agent::one_line(&session.hide_keys(&task)),
        )?;
        let context = input.context(&project.workspace, budget);
        let mut opening = vec![Event::TurnStarted {
            task,
            context,
            model: model.name().into(),
            resumed: self.resumed,
        }];
        opening.extend(input.model.clone().map(|name| Event::ModelChosen { name }));
        if !history.has_instructions() {
            opening
                .extend(settings.notices.iter().map(|text| Event::Notice { text: text.clone() }));
            opening.extend(self.instructions(budget));
        }

        let mut turn = Turn::new(&session, history, &model, window, tools, &sources);
        for event in opening {
            turn.record(event)?;
        }
        turn.run(settings.max_rounds.get()).await
    }

    fn session(&self, allowed: std::collections::HashSet<String>) -> Session {
        let project = self.project.clone();
        Session {
            id: self.id.clone(),
            workspace: project.workspace.clone(),
            journal: project.host.journal.clone(),
            control: self.live.control.clone(),
            keys: self.settings.keys(),
            allowed: allowed.into(),
            show: Box::new(move |record| project.publish(record)),
        }
    }

    /// The system prompt, and what the user should know about it.
    fn instructions(&self, budget: usize) -> Vec<Event> {
        let mut events = Vec::new();
        let mut text = agent::SYSTEM_PROMPT.to_owned();
        let mut names = ["AGENTS.md", "agents.md", "Agents.md"]
            .into_iter()
            .map(|name| self.project.root().join(name));
        match names.find(|path| path.exists()).map(|path| self.project.read_own(&path)) {
            Some(Ok(rules)) => {
                if rules.len() > budget {
                    events.push(Event::Notice {
                        text: format!(
                            "AGENTS.md was cut to {budget} bytes to fit this model's window."
                        ),
                    });
                }
                let rules = self.project.workspace.mask(rules.trim());
                text += &format!(
                    "\n# The project's instructions (AGENTS.md)\n{}\n",
                    files::clip_middle(&rules, budget)
                );
            }
            Some(Err(error)) => events.push(Event::Notice { text: format!("{error:#}") }),
            None => {}
        }
        if let Some(overview) =
            self.project.forge.overview(self.settings.forge.wiki_context_chars.min(budget))
        {
            text += &format!("\n{}", self.project.workspace.mask(&overview.text));
            events.push(Event::Recalled { pages: overview.pages });
        }
        events.push(Event::Instructions { text });
        events
    }
}
