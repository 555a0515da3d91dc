//! Writing to stdout and stderr: with no panic on a closed pipe, and no escape code but our own.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

/// The text with a visible stand-in for each character that a terminal would obey. Line ends and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let stand_in = |character: char| match character {
        _ if !is_active(character) => character,
        '\0'..' ' => char::from_u32(u32::from('␀') + u32::from(character)).unwrap_or('�'),
        _ => '�',
    };
    text.replace("\r\n", "\n").chars().map(stand_in).collect()
}

/// Control characters, and those that reorder the text around them.
fn is_active(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || character.is_control() && !matches!(character, '\n' | '\t')
}

/// Prints lines that are already styled, so their foreign parts must already be inert.
pub fn show(text: &str) -> Result<()> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(io::stdout().write_all([text, end].concat().as_bytes()).map_err(Unwritten)?)
}

/// Prints lines of any text.
pub fn say(text: &str) -> Result<()> {
    show(&inert(text))
}

/// Prints one line of JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_string(value)?;
    // JSON itself escapes only the first 32 control characters.
    while let Some(character) = line.chars().find(|character| is_active(*character)) {
        line = line.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    show(&line)
}

/// Prints a line of any text on stderr, whose failure there is nowhere to report.
pub fn note(text: &str) {
    io::stderr().write_all(format!("{}\n", inert(text.trim_end())).as_bytes()).ok();
}

/// Stderr, for the log.
pub struct Log;

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        note(&String::from_utf8_lossy(entry));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether the error is that stdout's reader has seen all that it wanted, as `head` does.
pub fn is_unread(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|Unwritten(error)| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Stdout could not be written.
#[derive(Debug)]
struct Unwritten(io::Error);

impl fmt::Display for Unwritten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The output could not be written: {}", self.0)
    }
}

impl std::error::Error for Unwritten {}
