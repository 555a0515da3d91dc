//! `languages.toml`. A language's `language-servers` replaces its defaults, so each list repeats them.
//!
//! The file is edited as text, at places that the parser finds, so that nothing else in it moves.

use std::ops::Range;

use anyhow::{Context, Result};
use toml_edit::{Array, Document, Item, TableLike, Value};

use super::MARK;
use super::defaults::Language;

const SERVER: &str = "workdsh";
const SERVERS: &str = "language-servers";
const BEGIN: &str =
    "\n# >>> workdsh setup rewrites all down to the closing line. Put your own settings outside.\n";
const END: &str = "# <<< workdsh setup\n";

type Edit = (Range<usize>, String);

pub fn add(text: &str, known: &[Language], command: &str) -> Result<String> {
    let text = without_additions(text)?;
    let document = Document::parse(text.as_str())?;
    let (own, inline) = (entries(&document), document.get("language").and_then(Item::as_array));
    let servers_of = |name: &str| {
        let mut servers = known
            .iter()
            .find(|known| known.name == name)
            .map(|known| known.servers.clone())
            .unwrap_or_default();
        servers.push(SERVER);
        format!("{SERVERS} = {servers}")
    };
    let naming = |name: &str| format!("name = {}", Value::from(name));

    let mut edits = Vec::new();
    for (name, entry) in &own {
        match entry.get(SERVERS) {
            Some(list) => {
                let list = list
                    .as_array()
                    .with_context(|| format!("`{SERVERS}` of {name} must be a list."))?;
                let (end, comma) =
                    list.iter().last().map_or((span(list.span()).start + 1, ""), |last| {
                        (span(last.span()).end, ", ")
                    });
                edits.extend(
                    position(list).is_none().then(|| (end..end, format!("{comma}\"{SERVER}\""))),
                );
            }
            None if inline.is_none()
                && !own.iter().any(|other| other.0 == *name && other.1.contains_key(SERVERS)) =>
            {
                let end = span(entry.get("name").and_then(Item::span)).end;
                let end = text[end..].find('\n').map_or(text.len(), |rest| end + rest);
                edits.push((end..end, format!("\n{}{MARK}", servers_of(name))));
            }
            None => {}
        }
    }

    let is_own = |name: &str| own.iter().any(|own| own.0 == name);
    let mut added = Vec::new();
    if !is_own("text") && known.iter().all(|known| known.name != "text") {
        added.push(vec![
            naming("text"),
            "scope = \"text.plain\"".into(),
            "file-types = [\"txt\"]".into(),
            servers_of("text"),
        ]);
    }
    let others = known.iter().map(|known| known.name.as_str()).filter(|name| !is_own(name));
    added.extend(others.map(|name| {
        // Chats and answers are Markdown with a paragraph to a line.
        let wrap = (name == "markdown").then(|| "soft-wrap = { enable = true }".into());
        [naming(name), servers_of(name)].into_iter().chain(wrap).collect()
    }));

    let mut block = String::new();
    if document.get("language-server").and_then(|servers| servers.get(SERVER)).is_none() {
        block += &format!(
            "[language-server.{SERVER}]\ncommand = {}\nargs = [\"lsp\"]\n\n",
            Value::from(command)
        );
    }
    // Helix merges entries of one name, and gives a shared extension to the language that came last: the user's.
    if let Some(list) = inline {
        added.extend(own.iter().map(|(name, _)| vec![naming(name), servers_of(name)]));
        let lines: String =
            added.iter().map(|keys| format!("  {{ {} }},\n", keys.join(", "))).collect();
        let start = span(list.span()).start + 1;
        edits.push((start..start, format!("{BEGIN}{lines}{END}")));
    } else {
        added.extend(own.iter().map(|(name, _)| vec![naming(name)]));
        block.extend(added.iter().map(|keys| format!("[[language]]\n{}\n", keys.join("\n"))));
    }
    Ok(format!("{}{BEGIN}{block}{END}", apply(&text, edits)))
}

pub fn remove(text: &str) -> Result<String> {
    let text = without_additions(text)?;
    let document = Document::parse(text.as_str())?;
    let lists =
        entries(&document).into_iter().filter_map(|(_, entry)| entry.get(SERVERS)?.as_array());
    let edits = lists.filter_map(|list| {
        let index = position(list)?;
        let place = |index: usize| list.get(index).and_then(Value::span);
        let Range { start, end } = place(index)?;
        let comma = text[end..].trim_start().strip_prefix(',').map(|rest| text.len() - rest.len());
        let before = index
            .checked_sub(1)
            .and_then(place)
            .filter(|before| text[before.end..start].trim() == ",");
        Some((before.map_or(start..comma.unwrap_or(end), |before| before.end..end), String::new()))
    });
    Ok(apply(&text, edits.collect()))
}

/// The names of the languages that list the server.
pub fn wired(text: &str) -> Result<Vec<String>> {
    let document = Document::parse(text)?;
    let lists = entries(&document)
        .into_iter()
        .filter_map(|(name, entry)| Some((name, entry.get(SERVERS)?.as_array()?)));
    Ok(lists.filter(|(_, list)| position(list).is_some()).map(|(name, _)| name.into()).collect())
}

fn without_additions(text: &str) -> Result<String> {
    // A formatter may have dropped the empty first line, or the last line end.
    let mut text = if text.starts_with(&BEGIN[1..]) { format!("\n{text}") } else { text.into() };
    while let Some((before, rest)) = text.split_once(BEGIN) {
        let unclosed =
            || format!("The line `{}` is missing. Put it back after WorkDSH's part.", END.trim());
        let after = rest.split_once(END.trim_end()).with_context(unclosed)?.1;
        let after = after.strip_prefix('\n').unwrap_or(after);
        let joint = if after.is_empty() || before.is_empty() || before.ends_with(['\n', '[']) {
            ""
        } else {
            "\n"
        };
        text = [before, joint, after].concat();
    }
    Ok(text.split('\n').filter(|line| !line.ends_with(MARK)).collect::<Vec<_>>().join("\n"))
}

/// The user's languages, each with its name.
fn entries<'a>(document: &'a Document<&str>) -> Vec<(&'a str, &'a dyn TableLike)> {
    let entries =
        (0..).map_while(|index: usize| document.get("language")?.get(index)?.as_table_like());
    entries.filter_map(|entry| Some((entry.get("name")?.as_str()?, entry))).collect()
}

fn position(servers: &Array) -> Option<usize> {
    servers.iter().position(|server| {
        server.as_inline_table().and_then(|table| table.get("name")).unwrap_or(server).as_str()
            == Some(SERVER)
    })
}

fn span(span: Option<Range<usize>>) -> Range<usize> {
    span.expect("a parsed value has a place")
}

fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    edits.into_iter().rfold(text.to_owned(), |mut text, (range, new)| {
        text.replace_range(range, &new);
        text
    })
}
