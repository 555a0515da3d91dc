//! Slash commands: the same wherever a task can be typed.

use std::fmt::Write;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::{Input, Misuse, Project, Submitted};

const MAX_COMPLETIONS: usize = 100;

struct Builtin {
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    /// `Input::text` holds what follows the command's name.
    run: fn(&Project, Input) -> Result<Submitted>,
}

const BUILTINS: &[Builtin] = &[
    Builtin {
        name: "model",
        arguments: "[name]",
        summary: "List the models, or switch to one",
        run: |project, input| blocking(project, move |project| project.model_command(&input)),
    },
    Builtin {
        name: "resume",
        arguments: "[session]",
        summary: "Go on with an interrupted turn",
        run: |project, Input { text, session, model, asking, .. }| {
            let session = if text.is_empty() { session } else { Some(text.into()) };
            project.resume(session.as_ref(), model, asking).map(Submitted::Started)
        },
    },
    Builtin {
        name: "diff",
        arguments: "",
        summary: "Show the last turn's edits",
        run: |project, Input { session, .. }| {
            blocking(project, move |project| Ok(project.review(session.as_ref())?.to_string()))
        },
    },
    Builtin {
        name: "undo",
        arguments: "[file]",
        summary: "Take back the last turn's edits",
        run: |project, Input { text, session, .. }| {
            let project = project.shared();
            Ok(Submitted::Command(Box::pin(async move {
                let only = Some(text.trim_start_matches('@')).filter(|file| !file.is_empty());
                Ok(project.undo(session.as_ref(), only).await?.to_string())
            })))
        },
    },
    Builtin {
        name: "search",
        arguments: "<words>",
        summary: "Search the project's wiki and skills",
        run: |project, input| blocking(project, move |project| project.search_command(&input.text)),
    },
    Builtin {
        name: "knowledge-forge",
        arguments: "[run|retry]",
        summary: "Show the forge's queue, distil it now, or retry what failed",
        run: Project::forge_command,
    },
    Builtin {
        name: "help",
        arguments: "",
        summary: "List the commands",
        run: |project, _| blocking(project, |project| Ok(project.help())),
    },
];

/// A template of such a name is no command.
pub(crate) fn is_builtin(name: &str) -> bool {
    BUILTINS.iter().any(|builtin| builtin.name == name)
}

/// A built-in command, or a template.
#[derive(Clone, Debug, Serialize)]
pub struct Command {
    /// Without the slash.
    pub name: String,
    pub arguments: String,
    pub summary: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Completion {
    /// What replaces the word that is being typed, with its `/` or `@`.
    pub text: String,
    pub detail: String,
}

impl Project {
    /// At once.
    pub fn commands(&self) -> Vec<Command> {
        let builtins = BUILTINS.iter().map(|Builtin { name, arguments, summary, .. }| Command {
            name: name.to_string(),
            arguments: arguments.to_string(),
            summary: summary.to_string(),
        });
        let templates = self.templates().into_iter().filter(|template| !is_builtin(&template.name));
        builtins
            .chain(templates.map(|template| Command {
                name: template.name,
                arguments: "[text]".into(),
                summary: template.summary,
            }))
            .collect()
    }

    /// Completes the last word of a message: a `/command`, the model after `/model`, or an `@path`.
    pub fn complete(&self, typed: &str) -> Vec<Completion> {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let candidates: Vec<_> =
            match (typed[..typed.len() - word.len()].trim(), word.strip_prefix('@')) {
                (_, Some(path)) => {
                    let paths = self.workspace.complete(path, MAX_COMPLETIONS).into_iter();
                    return paths
                        .map(|path| Completion { text: format!("@{path}"), detail: String::new() })
                        .collect();
                }
                ("", _) if word.starts_with('/') => self
                    .commands()
                    .into_iter()
                    .map(|command| (format!("/{}", command.name), command.summary))
                    .collect(),
                ("/model", _) => self
                    .models(None)
                    .unwrap_or_default()
                    .into_iter()
                    .map(|choice| (choice.name, choice.model))
                    .collect(),
                _ => Vec::new(),
            };
        candidates
            .into_iter()
            .filter(|(text, _)| text.starts_with(word))
            .map(|(text, detail)| Completion { text, detail })
            .collect()
    }

    /// Runs the input as a command if it is one, and as a task if not. "/etc/hosts is wrong" is a task.
    pub(crate) fn command(&self, mut input: Input) -> Result<Submitted> {
        let (word, rest) = input.text.split_once(char::is_whitespace).unwrap_or((&input.text, ""));
        let Some(name) = word
            .strip_prefix('/')
            .filter(|name| name.starts_with(char::is_alphanumeric) && !name.contains(['/', '.']))
        else {
            return self.start_task(input);
        };
        let (name, rest) = (name.to_lowercase(), rest.trim().to_owned());
        if let Some(builtin) = BUILTINS.iter().find(|builtin| builtin.name == name) {
            return (builtin.run)(self, Input { text: rest, ..input });
        }
        let Some(template) = self.templates().into_iter().find(|template| template.name == name)
        else {
            bail!(Misuse(if self.template_names().contains(&name) {
                format!(
                    "The template {name} in .dsh/tasks is empty, is not text, or links out of the project. Write a task in it."
                )
            } else {
                format!("There is no command /{name}. /help lists them.")
            }));
        };
        input.text = template.fill(&rest);
        self.start_task(input)
    }

    /// The commands, as a list in Markdown.
    pub fn help(&self) -> String {
        self.commands().iter().fold(
            String::new(),
            |mut help, Command { name, arguments, summary }| {
                writeln!(help, "- `{}`: {summary}", format!("/{name} {arguments}").trim_end()).ok();
                help
            },
        )
    }
}

/// A command whose work may wait for a database.
fn blocking(
    project: &Project,
    work: impl FnOnce(&Project) -> Result<String> + Send + 'static,
) -> Result<Submitted> {
    let project = project.shared();
    Ok(Submitted::Command(Box::pin(async move { project.background(work).await })))
}
