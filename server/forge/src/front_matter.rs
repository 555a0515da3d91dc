//! The YAML block that may open a page or a skill.

use anyhow::{Result, bail};
use serde_json::{Map, Value};

/// Stands for the checksum while that is computed.
const UNSEALED: &str = "sha256-0000000000000000";

#[derive(Debug, Default)]
pub struct FrontMatter(Map<String, Value>);

/// The YAML, which may be empty, and the Markdown after it.
pub fn split(text: &str) -> (&str, &str) {
    let opened = text.trim_start_matches('\u{feff}').trim_start();
    let mut lines = opened.split_inclusive(['\n', '\r']);
    if let Some(first) = lines.next().filter(|line| line.trim_end() == "---") {
        let mut end = first.len();
        for line in lines {
            if matches!(line.trim_end(), "---" | "...") {
                return (&opened[first.len()..end], &opened[end + line.len()..]);
            }
            end += line.len();
        }
    }
    ("", opened)
}

impl FrontMatter {
    pub fn parse(yaml: &str) -> Result<Self> {
        if yaml.trim().is_empty() {
            return Ok(Self::default());
        }
        // Text pasted from a web page has no-break spaces, which YAML doesn't take for spaces.
        match serde_saphyr::from_str(&yaml.replace('\u{a0}', " "))? {
            Value::Object(map) => {
                Ok(Self(map.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect()))
            }
            Value::Null => Ok(Self::default()),
            _ => bail!("it is not a list of `key: value` lines"),
        }
    }

    /// The skill format keeps all but its own keys under `metadata`.
    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).or_else(|| self.0.get("metadata")?.get(key))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(scalar).filter(|text| !text.trim().is_empty())
    }

    /// `metadata` holds only strings, so there a list is written as JSON. People also use commas.
    pub fn list(&self, key: &str) -> Vec<Value> {
        match self.get(key) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items.clone(),
            Some(Value::String(text)) => serde_json::from_str(text)
                .unwrap_or_else(|_| text.split(',').map(|item| item.trim().into()).collect()),
            Some(one) => vec![one.clone()],
        }
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        self.list(key).iter().filter_map(scalar).collect()
    }

    /// Whether `text` is still as the forge wrote it. Git may have changed its line ends.
    pub fn seals(&self, text: &str) -> bool {
        self.text("checksum").is_some_and(|claimed| {
            claimed == checksum(&text.replace("\r\n", "\n").replacen(&claimed, UNSEALED, 1))
        })
    }
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A whole file, with a checksum that shows later whether a person has edited it.
pub fn compose(fields: Value, body: &str) -> String {
    let mut yaml = String::new();
    for (key, value) in fields.as_object().into_iter().flatten() {
        write(&mut yaml, "", key, value);
    }
    let indent = if fields.get("metadata").is_some() { "  " } else { "" };
    let body = body.replace("\r\n", "\n").replace('\r', "\n");
    let file = |checksum: &str| {
        format!("---\n{yaml}{indent}checksum: {checksum}\n---\n\n{}\n", body.trim())
    };
    file(&checksum(&file(UNSEALED)))
}

/// One value a line and no folding, so that a page's diff is easy to review. Empty lists are left out.
fn write(yaml: &mut String, indent: &str, key: &str, value: &Value) {
    match value {
        Value::Array(items) if items.is_empty() => {}
        Value::Object(fields) => {
            *yaml += &format!("{key}:\n");
            fields.iter().for_each(|(key, value)| write(yaml, "  ", key, value));
        }
        Value::Array(items) if items[0].is_object() => {
            *yaml += &format!("{key}:\n");
            for fields in items.iter().filter_map(Value::as_object) {
                for (n, (key, value)) in fields.iter().enumerate() {
                    write(yaml, if n == 0 { "  - " } else { "    " }, key, value);
                }
            }
        }
        _ => *yaml += &format!("{indent}{key}: {}\n", inline(value)),
    }
}

/// JSON is YAML too, once the characters that YAML forbids or takes for line ends are escaped.
fn inline(value: &Value) -> String {
    let name = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
            && ![
                "null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf",
                "infinity",
            ]
            .contains(text)
    };
    if let Some(name) = value.as_str().filter(name) {
        return name.to_owned();
    }
    let escape = |c: char| match c {
        '\u{7f}'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    value.to_string().chars().map(escape).collect()
}

fn checksum(text: &str) -> String {
    format!("sha256-{}", &journal::digest(text)[..16])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn awkward() -> impl Strategy<Value = String> {
        let pieces = [
            "---", "...", "\n", "\r\n", "\r", " ", "\t", ": ", "#", "- ", "\"", "'", "\\", "[",
            "{", "&a", "*a", "|", "!!", "null", "no", "1e3", "0x1f", "key", "缓存", "\u{85}",
            "\u{a0}", "\u{2028}", "\u{feff}", UNSEALED,
        ];
        let piece = prop_oneof![
            3 => prop::sample::select(pieces.to_vec()).prop_map(String::from),
            1 => any::<char>().prop_map(String::from),
        ];
        prop::collection::vec(piece, 0..10).prop_map(|pieces| pieces.concat())
    }

    fn read(text: &str) -> FrontMatter {
        FrontMatter::parse(split(text).0).unwrap()
    }

    proptest! {
        #[test]
        fn any_text_comes_back_as_written(a in awkward(), b in awkward(), body in awkward()) {
            let cites = json!([{"path": a, "quote": b}]);
            let page = json!({"title": a, "keywords": [a, b], "cites": cites});
            let skill = json!({"name": a, "metadata": {"cites": cites.to_string()}});
            for fields in [page, skill] {
                let file = compose(fields.clone(), &body);
                for file in [file.replace('\n', "\r\n"), file] {
                    let mut front = read(&file);
                    prop_assert!(front.seals(&file));
                    prop_assert_eq!(&json!(front.list("cites")), &cites);
                    front.0.shift_remove("checksum");
                    front.0.get_mut("metadata").map(|map| map.as_object_mut().unwrap().shift_remove("checksum"));
                    prop_assert_eq!(&json!(front.0), &fields);
                }
            }
        }

        #[test]
        fn any_edit_breaks_the_seal(title in awkward(), body in awkward(), at: prop::sample::Index) {
            let mut file = compose(json!({"title": title}), &body);
            file.insert(file.floor_char_boundary(at.index(file.len() + 1)), 'x');
            prop_assert!(!FrontMatter::parse(split(&file).0).unwrap_or_default().seals(&file));
        }

        #[test]
        fn any_file_splits_and_parses_without_a_panic(yaml in awkward(), rest in awkward()) {
            let file = format!("---\n{yaml}\n---\n{rest}");
            let (yaml, body) = split(&file);
            prop_assert!(file.ends_with(body) && body.len() >= rest.len());
            _ = FrontMatter::parse(yaml);
        }
    }
}
