//! One settings file: JSON with comments, whose faults are named with their line and column.

use std::collections::HashSet;
use std::path::PathBuf;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::{Misuse, Settings};

const MAX_BYTES: usize = 1 << 20;

#[derive(PartialEq)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
}

/// A `${NAME}` whose variable is not set, and the keys that lead to it.
pub struct Unset {
    pub keys: Vec<String>,
    pub variable: String,
}

impl File {
    pub fn parse(&self) -> Result<Map<String, Value>, Misuse> {
        if self.text.len() > MAX_BYTES {
            return Err(self.fault_at(0, "A settings file has at most 1 MiB."));
        }
        let tree = self.tree()?;
        if let Some(again) = tree.as_ref().and_then(repeated_key) {
            return Err(self.fault_at(
                again.start(),
                &format!("`{}` is set twice. Keep one.", again.name.as_str()),
            ));
        }
        match tree.map(Value::from) {
            None => Ok(Map::new()),
            Some(Value::Object(settings)) => Ok(settings),
            Some(_) => Err(self.fault_at(0, "The settings must be one object, in braces.")),
        }
    }

    /// Checks the values against the types of the settings.
    pub fn check(&self, values: &Map<String, Value>) -> Result<Settings, Misuse> {
        serde_path_to_error::deserialize(values).map_err(|error| {
            let keys = error.path().iter().map(|segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            });
            self.fault(&keys.collect::<Vec<_>>(), &reword(&error.inner().to_string()))
        })
    }

    /// `problem` goes on from the setting's name.
    pub fn fault(&self, keys: &[String], problem: &str) -> Misuse {
        let tree = self.tree().ok().flatten();
        let (mut value, mut offset) = (tree.as_ref(), 0);
        for key in keys {
            let found = match value {
                Some(ast::Value::Object(object)) => {
                    object.get(key).map(|property| (&property.value, property.start()))
                }
                Some(ast::Value::Array(array)) => key
                    .parse()
                    .ok()
                    .and_then(|index: usize| array.elements.get(index))
                    .map(|item| (item, item.start())),
                _ => None,
            };
            (value, offset) = (found.map(|found| found.0), found.map_or(offset, |found| found.1));
        }
        self.fault_at(offset, &format!("`{}` {problem}", keys.join(".")))
    }

    fn tree(&self) -> Result<Option<ast::Value<'_>>, Misuse> {
        let parsed = jsonc_parser::parse_to_ast(
            &self.text,
            &CollectOptions::default(),
            &ParseOptions::default(),
        );
        parsed.map(|parsed| parsed.value).map_err(|error| {
            self.fault_at(
                error.range().start,
                &format!("This is not valid JSON: {}.", error.kind()),
            )
        })
    }

    fn fault_at(&self, offset: usize, message: &str) -> Misuse {
        let before = files::clip(&self.text, offset);
        let (line, column) = (
            before.matches('\n').count() + 1,
            before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        );
        Misuse(format!("{}:{line}:{column}: {message}", self.path.display()))
    }
}

/// JSON would quietly keep the last of the two.
fn repeated_key<'a>(value: &'a ast::Value<'a>) -> Option<&'a ast::ObjectProp<'a>> {
    let mut seen = HashSet::new();
    let mut properties = value.as_object()?.properties.iter();
    properties.find_map(|property| {
        if seen.insert(property.name.as_str()) {
            repeated_key(&property.value)
        } else {
            Some(property)
        }
    })
}

/// Puts serde's complaint in a user's words. A misplaced text may be a key, so it is not quoted.
fn reword(complaint: &str) -> String {
    let expected = complaint.rsplit_once(", expected ").map(|(_, expected)| expected);
    match (complaint.strip_prefix("unknown field "), expected) {
        (Some(fields), _) => {
            let mut names = fields.split('`').skip(1).step_by(2).filter(|name| *name != "$schema");
            let (typed, known) =
                (names.next().unwrap_or_default().to_lowercase(), names.collect::<Vec<_>>());
            let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
            match known
                .iter()
                .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
                .filter(|name| likeness(name) > 0.8)
            {
                Some(name) => format!("is not a setting. Did you mean `{name}`?"),
                None => format!("is not a setting. Here there are: {}.", known.join(", ")),
            }
        }
        (None, Some(expected)) if expected.starts_with("a nonzero") => {
            "must be a whole number above 0.".into()
        }
        (None, Some("u32" | "u64" | "usize")) => "must be a whole number.".into(),
        (None, Some("f64")) => "must be a number.".into(),
        (None, Some(expected)) => format!(
            "must be {}.",
            expected.replace("a sequence", "a list").replace("a map", "an object")
        ),
        (None, None) => format!("is wrong: {complaint}."),
    }
}

/// Replaces each `${NAME}`, `${env:NAME}` and `${NAME:-default}`. A text with an unset variable is taken out.
pub fn expand(value: &mut Value, keys: &mut Vec<String>, unset: &mut Vec<Unset>) -> bool {
    let mut expand_child = |key: String, child: &mut Value| {
        keys.push(key);
        let is_whole = expand(child, keys, unset);
        keys.pop();
        is_whole
    };
    match value {
        Value::Object(object) => object.retain(|key, child| expand_child(key.clone(), child)),
        Value::Array(array) => {
            let mut indexes = 0..;
            array.retain_mut(|child| expand_child(indexes.next().unwrap_or(0).to_string(), child));
        }
        Value::String(text) => match expand_text(text) {
            Ok(expanded) => *text = expanded,
            Err(variable) => {
                unset.push(Unset { keys: keys.clone(), variable });
                return false;
            }
        },
        _ => {}
    }
    true
}

fn expand_text(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((reference, after)) = rest.split_once('}')
    {
        let reference = reference.trim().trim_start_matches("env:");
        let (name, default) = reference
            .split_once(":-")
            .map_or((reference, None), |(name, default)| (name, Some(default)));
        expanded += before;
        expanded += std::env::var(name).ok().as_deref().or(default).ok_or(name)?;
        text = after;
    }
    Ok(expanded + text)
}
