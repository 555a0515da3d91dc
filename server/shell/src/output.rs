//! A command's output, in constant memory.

use std::collections::VecDeque;

/// How much of the start, and how much of the end, the model reads.
const SHOWN_BYTES: usize = 50_000;

/// Kept beyond that, so that a secret which a cut would split can still be recognised whole.
const MARGIN_BYTES: usize = 4096;

const KEPT_BYTES: usize = SHOWN_BYTES + MARGIN_BYTES;

/// The start and the end of what a command wrote to its output and its error stream.
#[derive(Debug, Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Output {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        let rest = &rest[rest.len().saturating_sub(KEPT_BYTES)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(KEPT_BYTES));
        self.tail.extend(rest);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// Plain text, masked before it is cut, of at most `limit` bytes and a note of the cut.
    pub fn text(mut self, limit: usize, mask: impl Fn(&str) -> String) -> String {
        let half = SHOWN_BYTES.min(limit / 2);
        let cut = |head: &str, tail: &str| {
            let head = &head[..head.floor_char_boundary(half)];
            let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(half))..];
            format!("{head}\n[... output cut here: {} bytes in all ...]\n{tail}", self.total)
        };
        if self.total == (self.head.len() + self.tail.len()) as u64 {
            self.head.extend(self.tail);
            let all = mask(&plain(&self.head));
            return if all.len() <= 2 * half { all } else { cut(&all, &all) };
        }
        let (head, tail) = (mask(&plain(&self.head)), mask(&plain(self.tail.make_contiguous())));
        cut(
            &head[..head.floor_char_boundary(head.len().saturating_sub(MARGIN_BYTES))],
            &tail[tail.ceil_char_boundary(MARGIN_BYTES)..],
        )
    }
}

/// Without escape codes, and with one kind of line end.
fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    // Line by line, or an escape code that never ends would swallow all that follows.
    let lines = text.split_inclusive('\n').flat_map(anstream::adapter::strip_str);
    let mut text = lines.collect::<String>().replace("\r\n", "\n").replace('\r', "\n");
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: &[u8], limit: usize) -> String {
        let mut output = Output::default();
        bytes.chunks(7001).for_each(|chunk| output.push(chunk));
        output.text(limit, |text| text.replace("<SECRET>", "*"))
    }

    #[test]
    fn escape_codes_are_dropped() {
        let written = "\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07a\u{9b}\x08\rb\n\x1b]open\nc";
        assert!(text(written.as_bytes(), 100).starts_with("red\na\nb\n"));
        assert!(text(written.as_bytes(), 100).ends_with('c'));
    }

    #[test]
    fn cuts_split_no_character_and_no_secret() {
        for (unit, count) in [("界", 34_000), ("界", 99_000), ("<SECRET>", 99_000)] {
            for (lead, limit) in (0..8).flat_map(|lead| [(lead, 999), (lead, usize::MAX)]) {
                let dashes = "-".repeat(lead);
                let text =
                    text(format!("{dashes}{}{dashes}", unit.repeat(count)).as_bytes(), limit);
                assert!(text.contains("output cut here"));
                assert!(text.len() <= limit.min(2 * SHOWN_BYTES) + 60);
                assert!(!text.contains(['\u{fffd}', '<', '>']), "{unit} after {lead}");
            }
        }
    }
}
