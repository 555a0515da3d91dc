//! The Neovim plugin. It is inside the executable, so that the two always match.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use project::Misuse;

use super::{Consent, conclude, find, folder, printed};
use crate::output;

/// Each file's path and text, listed by build.rs.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/neovim.rs"));
/// Marks the folder as ours to replace.
const STAMP: &str = ".installed-by-workdsh";

pub fn install(consent: Consent) -> Result<()> {
    let plugin = own_folder()?;
    if is_current(&plugin) {
        return output::say("Neovim is already set up.");
    }
    let verb = if plugin.exists() { "replaces" } else { "puts" };
    output::say(&format!(
        "This {verb} the plugin in {}. Your configuration stays as it is.",
        plugin.display()
    ))?;
    consent.confirm("Install it?")?;
    delete(&plugin)?;
    for (path, text) in [(STAMP, "")].iter().chain(FILES) {
        files::write_atomic(&plugin.join(path), text.as_bytes())?;
    }
    // Only `:help workdsh` needs the tags.
    if let Some(nvim) = find(&["nvim"]) {
        printed(Command::new(nvim).current_dir(&plugin).args([
            "--clean",
            "-es",
            "+helptags doc",
            "+quit",
        ]))
        .ok();
    }
    conclude(
        "Installed. Restart Neovim: `:checkhealth workdsh` checks it, and `:help workdsh` explains it.",
    )
}

pub fn remove(consent: Consent) -> Result<()> {
    let plugin = own_folder()?;
    if !plugin.exists() {
        return output::say("The plugin is not installed.");
    }
    output::say(&format!("This deletes {}.", plugin.display()))?;
    consent.confirm("Remove it?")?;
    delete(&plugin)?;
    output::say("Removed.")
}

pub fn check() -> Option<Result<String>> {
    find(&["nvim"])?;
    Some(plugin_folder().and_then(|plugin| match plugin.join(STAMP).exists() {
        true if !is_current(&plugin) => {
            bail!("The plugin is of another version. Run `workdsh setup neovim`.")
        }
        false if !plugin.exists() => {
            bail!("Run `workdsh setup neovim`, unless a plugin manager installed the plugin.")
        }
        _ => Ok(format!("The plugin is in {}.", plugin.display())),
    }))
}

fn plugin_folder() -> Result<PathBuf> {
    let name =
        std::env::var("NVIM_APPNAME").ok().filter(|name| !name.is_empty()).unwrap_or("nvim".into());
    let (usual, suffix) =
        if cfg!(windows) { ("AppData/Local", "-data") } else { (".local/share", "") };
    Ok(folder("XDG_DATA_HOME", usual)?.join(name + suffix).join("site/pack/workdsh/start/workdsh"))
}

fn own_folder() -> Result<PathBuf> {
    let plugin = plugin_folder()?;
    let foreign = format!(
        "{} was not made by `workdsh setup`, so it stays. Move it away first.",
        plugin.display()
    );
    ensure!(!plugin.exists() || plugin.join(STAMP).exists(), Misuse(foreign));
    Ok(plugin)
}

fn is_current(plugin: &Path) -> bool {
    FILES
        .iter()
        .all(|(path, text)| fs::read(plugin.join(path)).is_ok_and(|found| found == text.as_bytes()))
}

fn delete(plugin: &Path) -> Result<()> {
    if plugin.exists() {
        fs::remove_dir_all(plugin)
            .with_context(|| format!("{} could not be deleted", plugin.display()))?;
    }
    Ok(())
}
