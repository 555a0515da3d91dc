//! The VS Code extension, installed by the editor's own command line.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use project::Misuse;

use super::{Consent, conclude, find, printed};
use crate::output;

const PROGRAMS: &[&str] = &["code", "code-insiders", "codium", "code-server"];

pub fn install(package: Option<PathBuf>, consent: Consent) -> Result<()> {
    let program = program()?;
    let missing = "There is no package of the extension beside this executable. Take the .vsix file of a release, or \
        make one with scripts/package-vsix. Then name it with --vsix.";
    let package = std::path::absolute(package.or_else(shipped).ok_or(Misuse(missing.into()))?)?;
    ensure!(
        package.is_file(),
        Misuse(format!("There is no file {}. Check its path.", package.display()))
    );
    output::say(&format!("This installs {} with {}.", package.display(), program.display()))?;
    consent.confirm("Install it?")?;
    printed(Command::new(program).arg("--install-extension").arg(package).arg("--force"))?;
    conclude("Installed. Reload VS Code, select some code and press Ctrl+. for WorkDSH's actions.")
}

pub fn remove(consent: Consent) -> Result<()> {
    let program = program()?;
    let Some(id) = installed(&program)? else {
        return output::say("The extension is not installed.");
    };
    consent.confirm("Uninstall the extension?")?;
    printed(Command::new(program).args(["--uninstall-extension", &id]))?;
    output::say("Removed.")
}

pub fn check() -> Option<Result<String>> {
    let advice = "The extension is not installed. Run `workdsh setup vscode`.";
    let id = installed(&find(PROGRAMS)?).and_then(|id| id.ok_or(anyhow::anyhow!(advice)));
    Some(id.map(|id| format!("The extension {id} is installed.")))
}

fn program() -> Result<PathBuf> {
    let missing =
        "`code` is not on PATH. Add it, or use \"Extensions: Install from VSIX\" in VS Code.";
    Ok(find(PROGRAMS).ok_or(Misuse(missing.into()))?)
}

/// The extension's id.
fn installed(program: &Path) -> Result<Option<String>> {
    let list = printed(Command::new(program).arg("--list-extensions"))?;
    Ok(list.lines().find(|id| id.eq_ignore_ascii_case("workdsh.workdsh")).map(Into::into))
}

fn shipped() -> Option<PathBuf> {
    let package = std::env::current_exe().ok()?.canonicalize().ok()?.with_file_name("workdsh.vsix");
    package.is_file().then_some(package)
}
