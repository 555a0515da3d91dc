//! `config.toml`. A setting that the user has made is never changed.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, Value};

use super::MARK;
use crate::output;

/// Some keys, each with its text value, or `true` for none, in each of some tables.
#[derive(Clone, Copy)]
pub struct Addition {
    tables: &'static [&'static str],
    keys: &'static [(&'static str, Option<&'static str>)],
}

pub const PROGRESS: Addition =
    Addition { tables: &["editor.lsp"], keys: &[("display-progress-messages", None)] };
pub const AUTO_SAVE: Addition =
    Addition { tables: &["editor.auto-save.after-delay"], keys: &[("enable", None)] };
/// Helix does not escape what it expands, and the backslashes of a Windows path are not JSON.
const TASK: &str = if cfg!(windows) {
    r#"@:lsp-workspace-command workdsh.run ""<left>"#
} else {
    r#"@:lsp-workspace-command workdsh.run {"file":"%{buffer_name}","lines":[%{selection_line_start},%{selection_line_end}]} ""<left>"#
};
/// Those that take text are macros, which leave the cursor between the quotes.
pub const KEYS: Addition = Addition {
    tables: &["keys.normal.space.i", "keys.select.space.i"],
    keys: &[
        ("t", Some(TASK)),
        ("c", Some(":lsp-workspace-command workdsh.chat")),
        ("x", Some(":lsp-workspace-command workdsh.cancel")),
        ("r", Some(":lsp-workspace-command workdsh.review")),
        ("u", Some(":lsp-workspace-command workdsh.undo")),
        ("s", Some("@:lsp-workspace-command workdsh.search \"\"<left>")),
    ],
};

impl Addition {
    /// Whether the user has settled none of it.
    pub fn is_open(self, text: &str) -> bool {
        self.with(text).is_ok_and(|(new, kept)| new != text && kept.is_empty())
    }

    pub fn add(self, text: &str) -> Result<String> {
        let (text, kept) = self.with(text)?;
        for name in kept {
            output::note(&format!("Your own `{name}` in config.toml stays as it is."));
        }
        Ok(text)
    }

    /// The new text, and the user's settings that were in the way.
    fn with(self, text: &str) -> Result<(String, Vec<String>)> {
        let (mut document, mut kept) = (text.parse::<DocumentMut>()?, Vec::new());
        for path in self.tables {
            let Ok(table) = path.split('.').try_fold(document.as_item_mut(), descend) else {
                kept.push(path.to_string());
                continue;
            };
            // An inline table has no room for a comment.
            let mark = if table.is_table() { MARK } else { "" };
            if let Some(table) =
                table.as_table_mut().filter(|table| table.is_implicit() && !table.is_dotted())
            {
                table.set_implicit(false);
                table.decor_mut().set_prefix("");
                table.decor_mut().set_suffix(MARK);
            }
            let table = table.as_table_like_mut().context("a table")?;
            for (key, command) in self.keys {
                let value = command.map_or(Value::from(true), Value::from);
                match table.get(key) {
                    None => _ = table.insert(key, value.decorated(" ", mark).into()),
                    Some(own)
                        if (own.as_str(), own.as_bool()) == (value.as_str(), value.as_bool()) => {}
                    Some(_) => kept.push(format!("{path}.{key}")),
                }
            }
        }
        let new = document.to_string();
        // The parser would add a last line end.
        let is_unended = !text.is_empty() && !text.ends_with('\n');
        Ok((new.strip_suffix('\n').filter(|_| is_unended).unwrap_or(&new).into(), kept))
    }
}

/// The table under `key`, which is made if need be.
fn descend<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item, ()> {
    let mut table = Table::new();
    table.set_implicit(true);
    let new = if parent.is_table() { Item::Table(table) } else { table.into_inline_table().into() };
    Some(parent.as_table_like_mut().ok_or(())?.entry(key).or_insert(new))
        .filter(|child| child.is_table_like())
        .ok_or(())
}

/// A heading that was added stays if the user has put a setting under it.
pub fn remove(text: &str) -> String {
    let (mut lines, mut has_settings) = (Vec::new(), false);
    for line in text.split('\n').rev() {
        let is_heading = line.trim_start().starts_with('[');
        match line.strip_suffix(MARK) {
            Some(heading) if is_heading && has_settings => lines.push(heading),
            Some(_) => {}
            None => {
                has_settings |= !line.trim().is_empty() && !line.trim_start().starts_with('#');
                lines.push(line);
            }
        }
        has_settings &= !is_heading;
    }
    lines.reverse();
    lines.join("\n")
}
