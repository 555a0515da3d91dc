//! The user's settings file and the project's, laid over each other.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

use super::DEFAULT_MODEL;
use super::file::{File, Unset, expand};
use crate::{Host, Misuse, Project, Settings};

/// What a project may set without being trusted: none of it runs a program, redirects the model or allows more.
const HARMLESS: &[&str] = &["maxRounds", "commandTimeout", "forge"];
const HARMLESS_IN_FORGE: &[&str] = &[
    "turnThreshold",
    "maxAgeMinutes",
    "retentionDays",
    "maxRetries",
    "processingLeaseMinutes",
    "candidateChars",
    "toolPreviewChars",
    "wikiContextChars",
];

/// The keys that say where a model or an MCP server is.
const PLACES: &[&str] = &["provider", "baseUrl", "command", "url", "serverUrl", "httpUrl"];

#[derive(PartialEq)]
pub struct Sources {
    user: File,
    /// With whether it is trusted.
    project: Option<(File, bool)>,
}

impl Sources {
    pub fn user(host: &Host) -> Result<Self> {
        let (path, text) = (host.config.clone(), read(&host.config)?);
        let missing = format!(
            "WORKDSH_CONFIG names {}, which does not exist. Create it, or unset the variable.",
            path.display()
        );
        ensure!(text.is_some() || path == host.home.join("config.json"), Misuse(missing));
        Ok(Self { user: File { path, text: text.unwrap_or_default() }, project: None })
    }

    pub fn of(project: &Project) -> Result<Self> {
        let (sources, path) = (Self::user(&project.host)?, project.config());
        let Some(text) = read(&path)? else { return Ok(sources) };
        let trusted = project.is_trusted(&text);
        Ok(sources.with_project(path, text, trusted))
    }

    pub fn with_project(self, path: PathBuf, text: String, trusted: bool) -> Self {
        Self { project: Some((File { path, text }, trusted)), ..self }
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut layers = Layers::default();
        let mut settings = layers.add(&self.user, self.user.parse()?)?;
        if let Some((file, trusted)) = &self.project {
            let mut values = file.parse()?;
            values.retain(|key, _| key != "$schema" && key != "workspace");
            let ignored = if *trusted { Vec::new() } else { take_risky(&mut values) };
            if !ignored.is_empty() {
                let (path, ignored) = (file.path.display(), agent::one_line(&ignored.join(", ")));
                layers.notices.push(format!("Ignored in {path}: {ignored}. Read that file, then run `workdsh trust` to use it."));
            }
            settings = layers.add(file, values)?;
        }
        settings.notices = layers.notices;
        settings.unusable =
            layers.unusable.into_iter().map(|(_, name, fault)| (name, fault)).collect();
        settings.user_file = self.user.path.clone();
        Ok(settings)
    }
}

#[derive(Default)]
struct Layers {
    values: Map<String, Value>,
    notices: Vec<String>,
    /// The keys that lead to an unset variable, and the model that needs it.
    unusable: Vec<(Vec<String>, String, Misuse)>,
}

impl Layers {
    /// The layers below were sound, so any fault is this file's.
    fn add(&mut self, file: &File, values: Map<String, Value>) -> Result<Settings> {
        self.unusable.retain(|(keys, ..)| !replaces(&values, keys));
        let (mut values, mut unset) = (Value::Object(values), Vec::new());
        expand(&mut values, &mut Vec::new(), &mut unset);
        for Unset { keys, variable } in unset {
            let fault = file.fault(
                &keys,
                &format!(
                    "uses the variable {variable}, which is not set. Set it where WorkDSH starts."
                ),
            );
            match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["model", ..] => self.unusable.push((keys.clone(), DEFAULT_MODEL.into(), fault)),
                ["models", name, ..] => self.unusable.push((keys.clone(), name.into(), fault)),
                ["mcpServers", name, ..] => {
                    values["mcpServers"].as_object_mut().map(|servers| servers.shift_remove(name));
                    self.notices.push(format!("{fault} The MCP server `{name}` is left out."));
                }
                _ => bail!(fault),
            }
        }
        if let Value::Object(values) = values {
            merge(&mut self.values, values);
        }
        Ok(file.check(&self.values)?)
    }
}

fn merge(below: &mut Map<String, Value>, above: Map<String, Value>) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            // A model or an MCP server at another place takes nothing from the one below, least of all its key.
            (Some(Value::Object(below)), Value::Object(above)) if !names_place(&above) => {
                merge(below, above)
            }
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

fn names_place(values: &Map<String, Value>) -> bool {
    PLACES.iter().any(|place| values.contains_key(*place))
}

/// Whether [`merge`] leaves nothing of what the layers below have under these keys.
fn replaces(above: &Map<String, Value>, keys: &[String]) -> bool {
    let Some((key, rest)) = keys.split_first() else { return true };
    match above.get(key) {
        Some(Value::Object(inner)) if !names_place(inner) => replaces(inner, rest),
        value => value.is_some(),
    }
}

/// Takes out what needs trust, and names it.
fn take_risky(values: &mut Map<String, Value>) -> Vec<String> {
    let mut names = Vec::new();
    let mut keep = |harmless: bool, name: String| {
        names.extend((!harmless).then_some(name));
        harmless
    };
    values.retain(|key, value| {
        keep(
            HARMLESS.contains(&key.as_str()) && !value.is_string() && !value.is_array(),
            key.clone(),
        )
    });
    if let Some(Value::Object(forge)) = values.get_mut("forge") {
        forge.retain(|key, value| {
            keep(
                (HARMLESS_IN_FORGE.contains(&key.as_str()) && value.is_number())
                    || (key == "enabled" && *value == false),
                format!("forge.{key}"),
            )
        });
    }
    names
}

fn read(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    Ok(Some(files::read_text(path).map_err(|error| Misuse(format!("{error:#}")))?))
}
