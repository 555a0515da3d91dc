//! A reply, or its reasoning, while it arrives in fragments.

use console::style;

use super::markdown::{Markdown, wrap};
use crate::output::inert;

/// An unfinished line is styled again for each frame, so a longer one shows only once it is whole.
const PREVIEW_BYTES: usize = 8 << 10;

#[derive(Clone, Default)]
pub struct Stream {
    pub is_reasoning: bool,
    /// The last line that has any text, and the empty ones after it, which are dropped if nothing follows.
    unfinished: String,
    markdown: Markdown,
}

impl Stream {
    pub fn new(is_reasoning: bool) -> Self {
        Self { is_reasoning, ..Self::default() }
    }

    /// Returns the rows that have become final.
    pub fn push(&mut self, fragment: &str, width: usize) -> String {
        // What came before holds no line end, except in its trailing space.
        let searched =
            if fragment.trim().is_empty() { None } else { Some(self.unfinished.trim_end().len()) };
        self.unfinished += fragment;
        let end = searched
            .and_then(|start| Some(start + self.unfinished[start..].trim_end().rfind('\n')? + 1));
        let whole: String = self.unfinished.drain(..end.unwrap_or(0)).collect();
        self.rows(&whole, width)
    }

    /// The rows that were held back.
    pub fn rest(mut self, width: usize) -> String {
        let last = std::mem::take(&mut self.unfinished);
        self.rows(last.trim_end(), width) + &self.markdown.end_table(width)
    }

    pub fn preview(&self, width: usize) -> Vec<String> {
        let rest = (self.unfinished.len() < PREVIEW_BYTES).then(|| self.clone().rest(width));
        rest.unwrap_or_default().lines().map(Into::into).collect()
    }

    fn rows(&mut self, text: &str, width: usize) -> String {
        if !self.is_reasoning {
            return text.lines().map(|line| self.markdown.line(line, width)).collect();
        }
        let rows: String = inert(text).lines().map(|line| wrap(line, 0, width)).collect();
        rows.lines().map(|row| format!("{}\n", style(row).dim().italic())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_drawn_the_same_however_it_is_cut() {
        console::set_colors_enabled(false);
        let text = "# Tïtle\r\n\nSome **bold** words that wrap\n\n\n|a|b|\n|-|-|\n|ccc|d|\n```\n  x\n\n```\n- end";
        for seed in 0..200 {
            let (mut random, mut stream, mut rows) =
                (fastrand::Rng::with_seed(seed), Stream::new(false), String::new());
            for fragment in text.split_inclusive(|_| random.u8(..4) == 0).chain(["\n", "\n"]) {
                rows += &stream.push(fragment, 20);
            }
            assert_eq!(rows + &stream.rest(20), super::super::markdown::render(text, 20));
        }
    }
}
