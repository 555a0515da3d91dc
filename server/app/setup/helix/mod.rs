//! Helix has no plugins, so it is wired by its two configuration files.
//!
//! `defaults` asks the installed Helix what it knows, `languages` adds the server to that, and `config` changes the
//! editor's settings. All that they add is marked by comments, so that it can be taken out again to the byte.

mod config;
mod defaults;
mod languages;

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use project::Misuse;

use super::{Consent, find, folder};
use crate::output;
use crate::terminal::figures::count;
use crate::terminal::markdown::diff;

const PROGRAMS: &[&str] = &["hx", "helix"];
/// Ends each single line that was added.
const MARK: &str = " # added by workdsh setup";
/// How much of a long run of added or removed lines is shown, at each end.
const SHOWN_LINES: usize = 14;

#[derive(clap::Args)]
pub struct Extras {
    /// Also save after a pause, so that the agent never waits for `:wa`
    #[arg(long)]
    auto_save: bool,
    /// Also add keys for WorkDSH under `Space i`
    #[arg(long)]
    keys: bool,
}

pub fn install(extras: Extras, consent: Consent) -> Result<()> {
    let missing = "Helix (`hx`) is not on PATH. Install it, or add its folder.";
    let helix = find(PROGRAMS).ok_or(Misuse(missing.into()))?;
    let (mut languages, mut config) = (File::read("languages.toml")?, File::read("config.toml")?);
    let command = match find(&["workdsh"]) {
        Some(_) => "workdsh".into(),
        None => std::env::current_exe()?.display().to_string(),
    };
    let known = defaults::languages(&helix)?;
    languages.change(|text| languages::add(text, &known, &command))?;

    config.change(|text| config::PROGRESS.add(text))?;
    for (wanted, extra, offer) in [
        (
            extras.auto_save,
            config::AUTO_SAVE,
            "Save files after a pause, so that the agent never waits for :wa?",
        ),
        (
            extras.keys,
            config::KEYS,
            "Add keys under Space i, for task, chat, cancel, review, undo and search?",
        ),
    ] {
        if wanted || extra.is_open(&config.text) && consent.offer(offer)? {
            config.change(|text| extra.add(text))?;
        }
    }
    if !save([languages, config], consent)? {
        return output::say("Helix is already set up.");
    }
    output::say(
        "Done. Restart Helix, select some code and press Space a. Run this again after upgrading Helix.",
    )
}

pub fn remove(consent: Consent) -> Result<()> {
    let (mut languages, mut config) = (File::read("languages.toml")?, File::read("config.toml")?);
    languages.change(languages::remove)?;
    config.change(|text| Ok(config::remove(text)))?;
    output::say(if save([languages, config], consent)? {
        "Removed."
    } else {
        "Helix is not set up."
    })
}

pub fn check() -> Option<Result<String>> {
    let helix = find(PROGRAMS)?;
    Some(File::read("languages.toml").and_then(|file| {
        let wired = languages::wired(&file.text)?;
        ensure!(!wired.is_empty(), "It is not set up. Run `workdsh setup helix`.");
        let known = defaults::names(&helix)?;
        let missing = known.iter().filter(|name| !wired.contains(name)).count();
        ensure!(
            missing == 0,
            "It lacks the server for {}. Run `workdsh setup helix`.",
            count(missing, "language")
        );
        Ok(format!("The server is set for {} languages.", wired.len()))
    }))
}

/// One of the user's files. `original` and `text` have plain line ends and no byte-order mark.
struct File {
    path: PathBuf,
    original: String,
    text: String,
    /// As it is on disk.
    raw: String,
}

impl File {
    fn read(name: &str) -> Result<Self> {
        let root = if cfg!(windows) {
            folder("APPDATA", "AppData/Roaming")
        } else {
            folder("XDG_CONFIG_HOME", ".config")
        };
        let path = root?.join("helix").join(name);
        let raw = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                bail!(Misuse(format!(
                    "{} is not UTF-8, so Helix cannot read it either. Save it as that.",
                    path.display()
                )))
            }
            raw => raw.with_context(|| format!("{} could not be read", path.display()))?,
        };
        let text = raw.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if let Err(error) = text.parse::<toml_edit::DocumentMut>() {
            bail!(Misuse(format!("{} is not valid. Mend it first.\n{error}", path.display())));
        }
        Ok(Self { path, original: text.clone(), text, raw })
    }

    fn change(&mut self, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let text = edit(&self.text)
            .and_then(|text| Ok(text.parse::<toml_edit::DocumentMut>().map(|_| text)?));
        let unfit = |error| Misuse(format!("{} was left as it is. {error}", self.path.display()));
        self.text = text.map_err(unfit)?;
        Ok(())
    }

    fn write(&self) -> Result<()> {
        if self.text.is_empty() && !self.path.is_symlink() {
            return Ok(fs::remove_file(&self.path)?);
        }
        let mark = if self.raw.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let line_end = if self.raw.contains("\r\n") { "\r\n" } else { "\n" };
        files::write_atomic(
            &self.path,
            [mark, &self.text.replace('\n', line_end)].concat().as_bytes(),
        )
    }

    fn preview(&self) -> String {
        let old: Vec<_> = self.original.lines().collect();
        let new: Vec<_> = self.text.lines().collect();
        let mut lines = Vec::new();
        for group in similar::TextDiff::from_slices(&old, &new).grouped_ops(1) {
            for change in group.iter().map(|operation| operation.iter_changes(&old, &new)) {
                let mut run: Vec<_> =
                    change.map(|line| format!("{}{}", line.tag(), line.value())).collect();
                if let Some(hidden @ 2..) = run.len().checked_sub(2 * SHOWN_LINES) {
                    run.splice(
                        SHOWN_LINES..SHOWN_LINES + hidden,
                        [format!("… {hidden} more lines like these")],
                    );
                }
                lines.extend(run);
            }
            lines.push(String::new());
        }
        let name = self.path.display().to_string();
        format!("{}\n{}\n", console::style(output::inert(&name)).bold(), diff(&lines.join("\n")))
    }
}

/// `false` if there is nothing to change.
fn save(files: [File; 2], consent: Consent) -> Result<bool> {
    let changed: Vec<_> = files.iter().filter(|file| file.text != file.original).collect();
    if !changed.is_empty() {
        changed.iter().try_for_each(|file| output::show(&file.preview()))?;
        consent.confirm("Make this change?")?;
        for file in &changed {
            let is_same = fs::read_to_string(&file.path).unwrap_or_default() == file.raw;
            ensure!(is_same, "{} has changed meanwhile. Run this again.", file.path.display());
        }
        changed.iter().try_for_each(|file| file.write())?;
    }
    Ok(!changed.is_empty())
}
