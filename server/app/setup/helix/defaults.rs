//! What the installed Helix knows. It ships no `languages.toml`, so it is asked through `--health`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use toml_edit::{Array, InlineTable, Value};

use crate::setup::printed;

/// `--health` leaves out which features of a server a language turns off. These are all that Helix 25.07 has.
const TURNED_OFF: &[(&str, &str, &[&str])] = &[
    ("pkgbuild", "bash-language-server", &["diagnostics"]),
    ("gjs", "typescript-language-server", &["format", "diagnostics"]),
    ("gts", "typescript-language-server", &["format", "diagnostics"]),
];
const SIDE_BY_SIDE: usize = 4;

pub struct Language {
    pub name: String,
    pub servers: Array,
}

pub fn languages(helix: &Path) -> Result<Vec<Language>> {
    let names = names(helix)?;
    let reports = health(helix, &names)?;
    names.into_iter().zip(reports).map(|(name, report)| language(name, &report)).collect()
}

/// They come from the suggestions for a name that is not found. The table of all languages cuts long names and is
/// sorted, while the suggestions keep the order that decides who gets a shared extension, such as `.pl`.
pub fn names(helix: &Path) -> Result<Vec<String>> {
    let misses: Vec<_> = ('0'..='9').chain('a'..='z').map(|first| format!("{first}?")).collect();
    let reports = health(helix, &misses)?;
    let lists = reports.iter().filter_map(|report| report.split_once("one of these:"));
    let names = lists
        .flat_map(|(_, list)| list.split([',', '?']).map(str::trim))
        .filter(|name| !name.is_empty());
    let names: Vec<String> = names.map(Into::into).collect();
    ensure!(
        !names.is_empty(),
        "{} --health names no languages. Is it Helix 25.07 or later?",
        helix.display()
    );
    Ok(names)
}

fn language(name: String, report: &str) -> Result<Language> {
    // To misread a report would be to take the user's servers away.
    let unknown = format!(
        "`hx --health {name}` prints a report of an unknown form. Is it Helix 25.07 or later?"
    );
    let mut lines =
        report.lines().skip_while(|line| !line.starts_with("Configured language server"));
    ensure!(lines.next().is_some(), unknown);
    let mut servers = Array::new();
    for line in lines.take_while(|line| line.starts_with(' ')) {
        let Some((server, _)) = line.trim_start_matches([' ', '✓', '✘']).split_once(": ")
        else {
            anyhow::bail!(unknown)
        };
        servers.push(match TURNED_OFF.iter().find(|row| (row.0, row.1) == (&name, server)) {
            Some((.., features)) => InlineTable::from_iter([
                ("name", server.into()),
                ("except-features", Value::from_iter(features.iter().copied())),
            ])
            .into(),
            None => Value::from(server),
        });
    }
    Ok(Language { name, servers })
}

/// In an empty folder, so that neither the user's configuration nor a project's is in the reports.
fn health(helix: &Path, names: &[String]) -> Result<Vec<String>> {
    let empty = tempfile::tempdir()?;
    std::fs::create_dir(empty.path().join(".git"))?;
    let report = |name: &String| {
        let folders = ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "APPDATA"]
            .map(|variable| (variable, empty.path()));
        printed(Command::new(helix).args(["--health", name]).current_dir(&empty).envs(folders))
    };
    std::thread::scope(|scope| {
        let shares = names.chunks(names.len().div_ceil(SIDE_BY_SIDE));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().map(report).collect::<Vec<_>>()))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("a report does not panic"))
            .collect()
    })
}
