//! Wiring the editors to WorkDSH, and seeing whether they are.

pub mod helix;
pub mod neovim;
pub mod vscode;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use project::{Check, Health, Misuse};

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Given,
    Ask,
}

impl Consent {
    /// Fails unless the user agrees.
    fn confirm(self, question: &str) -> Result<()> {
        let unasked = Misuse(
            "Nothing was changed, since there is nobody to ask. --yes makes the change.".into(),
        );
        ensure!(self == Self::Given || ask(question)?.ok_or(unasked)?, "Nothing was changed.");
        Ok(())
    }

    /// Something extra, which `--yes` alone does not add.
    fn offer(self, question: &str) -> Result<bool> {
        Ok(self == Self::Ask && io::stdin().is_terminal() && ask(question)? == Some(true))
    }
}

/// Nothing at the end of input.
fn ask(question: &str) -> Result<Option<bool>> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let answer = io::stdin().lines().next().transpose()?;
    Ok(answer.map(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// One for each editor that is installed.
pub fn checks() -> Vec<Check> {
    let editors =
        [("Helix", helix::check()), ("Neovim", neovim::check()), ("VS Code", vscode::check())];
    let installed = editors
        .into_iter()
        .filter_map(|(name, state)| Some(Check::of(name, state?, Health::Warning)));
    let mut checks: Vec<_> = installed.collect();
    if checks.is_empty() {
        checks.push(Check::new(
            "Editors",
            Health::Ok,
            "None of hx, nvim and code is on PATH. The terminal needs none.",
        ));
    } else if find(&["workdsh"]).is_none() {
        checks.push(Check::new("PATH", Health::Warning, OFF_PATH));
    }
    checks
}

const OFF_PATH: &str = "`workdsh` is not on PATH, where the plugins look for it. Add its folder.";

/// Says what to do next, and what may stand in the way.
fn conclude(next: &str) -> Result<()> {
    if find(&["workdsh"]).is_none() {
        crate::output::note(OFF_PATH);
    }
    crate::output::say(next)
}

/// The first of these programs that is on PATH.
fn find(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let extensions: &[_] = if cfg!(windows) { &["exe", "cmd"] } else { &[""] };
    // A relative entry would find a program of the project's.
    let folders: Vec<_> = env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    let files = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    files
        .flat_map(|file| extensions.iter().map(move |extension| file.with_extension(extension)))
        .find(|file| file.is_file())
}

/// The folder that a variable names, or else this one in the home folder.
fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    named
        .or_else(|| Some(env::home_dir()?.join(usual)))
        .context("There is no home folder. Set HOME.")
}

/// What an editor prints, without its colours.
fn printed(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("{program} did not start"))?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(console::strip_ansi_codes(&String::from_utf8_lossy(&output.stdout)).into_owned())
}
