//! Runs a command, after asking whatever must be asked.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use journal::Question;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use shell::{Access, Ending, Report, Shell, Tampering, Verdict};

use crate::session::Refusal;
use crate::{Context, Output, Tool, ToolSpec, parse, spec};

/// Room for the lines that follow a command's output.
const NOTES_BYTES: usize = 600;

#[cfg_attr(not(windows), doc = "Run a bash command in the workspace, sandboxed with no network.")]
#[cfg_attr(windows, doc = "Run a cmd.exe command in the workspace.")]
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// For servers and long builds
    background: Option<bool>,
    /// Only if the sandbox is in the way; asks the user
    #[schemars(with = "Option<String>", extend("enum" = ["network", "full"]))]
    access: Option<Wanted>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Network,
    Full,
    /// Some models fill in every argument.
    #[serde(alias = "", alias = "none", alias = "default")]
    Sandbox,
}

pub(super) struct RunCommand {
    pub shell: Arc<Shell>,
    pub timeout: Duration,
}

#[async_trait]
impl Tool for RunCommand {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("run_command")
    }

    fn title(&self, arguments: &Value) -> String {
        format!("Run {}", arguments["command"].as_str().unwrap_or_default())
    }

    async fn run(&self, arguments: Value, cx: &Context<'_>) -> Result<Output> {
        let Arguments { command, background, access } = parse(arguments)?;
        let access = self.grant(&command, access, cx).await?;
        cx.save_edits().await?;
        let report = if background == Some(true) {
            self.shell.run_in_background(&command, access).await?
        } else {
            self.shell.run(&command, access, self.timeout).await?
        };
        tell(report, &command, &self.shell, cx).await
    }
}

impl RunCommand {
    /// Asks at most one question, which holds every reason to ask.
    async fn grant(
        &self,
        command: &str,
        wanted: Option<Wanted>,
        cx: &Context<'_>,
    ) -> Result<Access> {
        let verdict = self.shell.screen(command)?;
        let mut reasons = match verdict {
            Verdict::Run => Vec::new(),
            Verdict::Ask(why) | Verdict::AskToLeave(why) => vec![format!("It {why}.")],
            Verdict::Refuse(why) => bail!("Refused: the command {why}. Nobody can allow that."),
        };
        // A yes for the session covers a whole kind of command only where the kind says it all.
        let mut kind = None;
        let access = if let Err(why) = self.shell.confinement().await {
            reasons.push(format!("There is no sandbox ({why}), so it runs with all your rights."));
            kind = Some("without a sandbox");
            Access::Outside
        } else if wanted == Some(Wanted::Full) || matches!(verdict, Verdict::AskToLeave(_)) {
            reasons.push("It runs outside the sandbox, with all your rights.".into());
            Access::Outside
        } else if wanted == Some(Wanted::Network) && !self.shell.is_online(Access::Sandbox) {
            reasons.push("It gets the network, and could send out whatever it can read.".into());
            kind = Some("with the network");
            Access::Network
        } else {
            Access::Sandbox
        };
        if !reasons.is_empty() {
            let scope = match kind.filter(|_| verdict == Verdict::Run) {
                Some(kind) => format!("commands {kind}"),
                None => format!("command, {access:?}: {command}"),
            };
            cx.ask(Question {
                title: format!("Run `{command}`"),
                reason: reasons.join(" "),
                scope,
            })
            .await?;
        }
        Ok(access)
    }
}

/// Words a report for the model, once the user has decided on any tampering.
pub(super) async fn tell(
    report: Report,
    command: &str,
    shell: &Shell,
    cx: &Context<'_>,
) -> Result<Output> {
    let Report { ending, output, job, access, tampering } = report;
    let mask = |text: &str| cx.session.hide_keys(&cx.session.workspace.mask(text));
    let mut text = output.text(cx.budget.saturating_sub(NOTES_BYTES), mask);
    let exit_code = if let Ending::Exited(code) = ending { Some(code) } else { None };
    let mut failed = ending == Ending::TimedOut || exit_code.is_some_and(|code| code != 0);

    let mut notes = match ending {
        Ending::Exited(code) => vec![format!("exit status {code}")],
        Ending::TimedOut => vec![
            "Timed out, and was stopped with all that it started. If it needs longer, run it with background=true."
                .into(),
        ],
        Ending::Stopped => vec!["Stopped.".into()],
        Ending::Running => Vec::new(),
    };
    notes.extend(job.map(|job| format!("Still running as job {job}; see command_output.")));
    // A pipe or `|| true` hides the status, but then the complaint is most of what was printed.
    if failed || text.lines().nth(5).is_none() {
        notes.extend(shell.obstacle(command, &text, access).await.map(Into::into));
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text += &notes.iter().map(|note| format!("[{note}]")).collect::<Vec<_>>().join("\n");
    if let Some(tampering) = tampering
        && let Some(refusal) = settle(tampering, cx).await?
    {
        text += &refusal;
        failed = true;
    }
    Ok(Output { text, failed, exit_code, ..Output::default() })
}

/// Returns what to tell the model, if the user says no.
async fn settle(tampering: Tampering, cx: &Context<'_>) -> Result<Option<String>> {
    let paths = tampering.paths().into_iter().map(|path| cx.session.workspace.relative(path));
    let paths = paths.collect::<Vec<_>>().join(", ");
    let question = Question {
        title: format!("Keep a command's change to {paths}"),
        reason: "Programs outside the sandbox run or obey what is there. The change has been put \
            back; the new version lies beside it, with `.rejected` in its name."
            .into(),
        scope: format!("commands that change {paths}"),
    };
    match cx.ask_midway(question).await {
        Ok(()) => tampering.allow().map(|()| None),
        Err(no) if matches!(no.downcast_ref(), Some(Refusal::Denied(_))) => {
            Ok(Some(format!("\n[The change to {paths} was put back. {no}]")))
        }
        Err(error) => Err(error),
    }
}
