//! Between LSP's positions and places in a text.

use files::Splice;
use ropey::{Rope, RopeSlice};
use tower_lsp_server::gen_lsp_types::{Position, PositionEncodingKind, Range, TextEdit};

/// What a column counts. No conversion walks along a line, so one of 20 MB is as quick as any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The editor's favourite among those that it offers.
    pub fn choose(offered: &[PositionEncodingKind]) -> Self {
        let known =
            |kind| [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|it| it.kind() == kind);
        offered.iter().cloned().find_map(known).unwrap_or_default()
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    /// The index of a character. A position past the end of its line, or of the text, means that end.
    pub fn index(self, text: &Rope, Position { line, character }: Position) -> usize {
        let Some(content) = line_of(text, line as usize) else { return text.len_chars() };
        let column = character as usize;
        text.line_to_char(line as usize)
            + match self {
                Self::Utf8 => content.byte_to_char(column.min(content.len_bytes())),
                Self::Utf16 => content.utf16_cu_to_char(column.min(content.len_utf16_cu())),
                Self::Utf32 => column.min(content.len_chars()),
            }
    }

    pub fn indices(self, text: &Rope, range: Range) -> std::ops::Range<usize> {
        let (start, end) = (self.index(text, range.start), self.index(text, range.end));
        start.min(end)..start.max(end)
    }

    pub fn position(self, text: &Rope, index: usize) -> Position {
        let line = text.char_to_line(index);
        let before = text.slice(text.line_to_char(line)..index);
        let character = match self {
            Self::Utf8 => before.len_bytes(),
            Self::Utf16 => before.len_utf16_cu(),
            Self::Utf32 => before.len_chars(),
        };
        Position { line: line as u32, character: character as u32 }
    }

    /// A whole line, or the last one if there are fewer.
    pub fn line_range(self, text: &Rope, line: u32) -> Range {
        let line = line.min(text.len_lines() as u32 - 1);
        let end = self.index(text, Position { line, character: u32::MAX });
        Range { start: Position { line, character: 0 }, end: self.position(text, end) }
    }

    pub fn edit(self, text: &Rope, splice: Splice) -> TextEdit {
        let at = |byte| self.position(text, text.byte_to_char(byte));
        let range = Range { start: at(splice.range.start), end: at(splice.range.end) };
        TextEdit { range, new_text: splice.text }
    }

    pub fn apply(self, text: &mut Rope, range: Range, new_text: &str) {
        let indices = self.indices(text, range);
        text.remove(indices.clone());
        text.insert(indices.start, new_text);
    }
}

/// A line without its line end.
pub fn line_of(text: &Rope, line: usize) -> Option<RopeSlice<'_>> {
    let line = text.get_line(line)?;
    let ending =
        line.chars_at(line.len_chars()).reversed().take_while(|c| matches!(c, '\r' | '\n'));
    Some(line.slice(..line.len_chars() - ending.count()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encodings() -> impl Strategy<Value = Encoding> {
        prop::sample::select(&[Encoding::Utf8, Encoding::Utf16, Encoding::Utf32][..])
    }

    /// The long piece makes a rope of several chunks.
    fn texts() -> impl Strategy<Value = String> {
        let pieces =
            ["a", "b ", "é", "漢", "😀", "\n", "\r\n", "\r", "\u{feff}", "\u{2028}", "\u{c}"];
        let pieces = Vec::from_iter(pieces.map(String::from).into_iter().chain(["é😀".repeat(90)]));
        prop::collection::vec(prop::sample::select(pieces), 0..30)
            .prop_map(|pieces| pieces.concat())
    }

    fn positions() -> impl Strategy<Value = Position> {
        (0..8u32, prop_oneof![0..12u32, 0..700u32, Just(u32::MAX)])
            .prop_map(|(line, character)| Position { line, character })
    }

    /// The specification, walked one character at a time. It gives a byte offset.
    fn walk(encoding: Encoding, text: &str, wanted: Position) -> usize {
        let (mut line, mut column) = (0, 0);
        for (offset, c) in text.char_indices() {
            column += match encoding {
                Encoding::Utf8 => c.len_utf8(),
                Encoding::Utf16 => c.len_utf16(),
                Encoding::Utf32 => 1,
            };
            if line == wanted.line
                && (matches!(c, '\r' | '\n') || column > wanted.character as usize)
            {
                return offset;
            }
            if c == '\n' || c == '\r' && !text[offset..].starts_with("\r\n") {
                (line, column) = (line + 1, 0);
            }
        }
        text.len()
    }

    proptest! {
        #[test]
        fn a_mirror_follows_any_changes(
            encoding in encodings(),
            mut text in texts(),
            changes in prop::collection::vec((positions(), positions(), texts()), 1..6),
        ) {
            let mut mirror = Rope::from_str(&text);
            for (start, end, new_text) in changes {
                let (from, to) = (walk(encoding, &text, start), walk(encoding, &text, end));
                text.replace_range(from.min(to)..from.max(to), &new_text);
                encoding.apply(&mut mirror, Range { start, end }, &new_text);
                prop_assert_eq!(mirror.to_string(), text.as_str());
            }
        }

        #[test]
        fn an_editor_that_applies_the_edits_gets_the_text(
            encoding in encodings(),
            parts in prop::collection::vec((texts(), texts(), texts()), 1..4),
        ) {
            let before: String = parts.iter().map(|(same, old, _)| format!("{same}{old}")).collect();
            let after: String = parts.iter().map(|(same, _, new)| format!("{same}{new}")).collect();
            let (rope, mut text) = (Rope::from_str(&before), before.clone());
            for splice in files::splices(&before, &after).into_iter().rev() {
                let TextEdit { range, new_text } = encoding.edit(&rope, splice);
                let at = |position| walk(encoding, &before, position);
                text.replace_range(at(range.start)..at(range.end), &new_text);
            }
            prop_assert_eq!(text, after);
        }
    }
}
