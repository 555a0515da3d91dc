//! Markdown as styled lines. It goes line by line, so that a reply can be drawn while it streams in.

use console::{Alignment, Style, measure_text_width, pad_str, style};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::output::inert;

/// A whole text.
pub fn render(text: &str, width: usize) -> String {
    let mut markdown = Markdown::default();
    text.lines().map(|line| markdown.line(line, width)).collect::<String>()
        + &markdown.end_table(width)
}

#[derive(Clone, Default)]
pub struct Markdown {
    /// What opened the block of code that the next line is in, and whether that is a diff.
    fence: Option<(String, bool)>,
    /// Rows are held back until the widths of their columns are known.
    table: Vec<String>,
}

impl Markdown {
    /// The rows that `line` settles, each with its line end.
    pub fn line(&mut self, line: &str, width: usize) -> String {
        let line = inert(line);
        let text = line.trim_start();
        if self.fence.is_none() && text.starts_with('|') {
            self.table.push(text.into());
            return String::new();
        }
        let info = text.trim_start_matches(['`', '~']);
        let marks = &text[..text.len() - info.len()];
        self.end_table(width)
            + &match &self.fence {
                Some((fence, _)) if marks.starts_with(fence) && info.trim().is_empty() => {
                    self.fence = None;
                    String::new()
                }
                Some((_, true)) => format!("  {}\n", diff_line(&line)),
                Some(_) => format!("  {}\n", style(&line).cyan()),
                None if marks.len() >= 3 && !info.contains('`') => {
                    self.fence = Some((marks.into(), info.trim() == "diff"));
                    String::new()
                }
                None => prose(&line[..line.len() - text.len()], text, width),
            }
    }

    pub fn end_table(&mut self, width: usize) -> String {
        let lines = std::mem::take(&mut self.table);
        let rows =
            lines.iter().filter(|line| !line.chars().all(|character| "|-: ".contains(character)));
        let cells = |line: &String| {
            let line = line.trim_end().trim_matches('|').replace("\\|", "\0");
            line.split('|').map(|cell| inline(&cell.trim().replace('\0', "|"))).collect()
        };
        let rows: Vec<Vec<_>> = rows.map(cells).collect();
        let widest = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| measure_text_width(cell))
                .max()
        };
        let widths: Vec<_> = (0..).map_while(widest).collect();
        let draw = |(index, row): (usize, &Vec<String>)| {
            let padded = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
            let line = padded.collect::<Vec<_>>().join("  ");
            let look = if index == 0 { Style::new().bold() } else { Style::new() };
            wrap(&look.apply_to(line.trim_end()).to_string(), 2, width)
        };
        rows.iter().enumerate().map(draw).collect()
    }
}

/// A unified diff, in colour.
pub fn diff(text: &str) -> String {
    inert(text).lines().map(|line| diff_line(line) + "\n").collect()
}

/// `line` must be inert.
pub fn diff_line(line: &str) -> String {
    let look = match line.chars().next() {
        Some('+') => Style::new().green(),
        Some('-') => Style::new().red(),
        Some('@') => Style::new().cyan().dim(),
        _ => Style::new().dim(),
    };
    look.apply_to(line).to_string()
}

fn prose(indent: &str, text: &str, width: usize) -> String {
    let (word, rest) = text.split_once(' ').unwrap_or_default();
    let (lead, text) = match word {
        "-" | "*" | "+" => (format!("{indent}• "), rest),
        ">" => (format!("{indent}{} ", style('│').dim()), rest),
        _ if word.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok()) => {
            (format!("{indent}{word} "), rest)
        }
        _ => (indent.into(), text),
    };
    wrap(&format!("{lead}{}", inline(text)), measure_text_width(&lead), width)
}

/// Nothing that the text says is hidden: a link shows its address, and what has no style shows as it was written.
fn inline(text: &str) -> String {
    let (mut line, mut looks, mut addresses) = (String::new(), vec![Style::new()], Vec::new());
    for (event, range) in Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let look = looks.last().cloned().unwrap_or_default();
        // An entity such as `&#27;` becomes a control character only here.
        let mut write = |text: &str, look: Style| line += &look.apply_to(inert(text)).to_string();
        match event {
            Event::Start(Tag::Paragraph | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock) => {}
            Event::Start(Tag::Heading { .. }) => looks.push(look.bold().magenta()),
            Event::Start(Tag::Strong) => looks.push(look.bold()),
            Event::Start(Tag::Emphasis) => looks.push(look.italic()),
            Event::Start(Tag::Strikethrough) => looks.push(look.strikethrough()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                addresses.push((!text[range].starts_with('<')).then_some(dest_url));
                looks.push(look.underlined());
            }
            Event::Start(_) => return text.into(),
            Event::End(end) => {
                if let (TagEnd::Link | TagEnd::Image, Some(Some(address))) = (end, addresses.last())
                {
                    write(&format!(" ({address})"), Style::new().dim());
                }
                looks.pop();
            }
            Event::Code(code) if console::colors_enabled() => write(&code, look.cyan()),
            Event::Text(text) => write(&text, look),
            _ => write(&text[range], look),
        }
    }
    if line.is_empty() { text.into() } else { line }
}

/// Breaks a styled line after spaces and East Asian characters, and indents all rows but the first.
pub fn wrap(line: &str, indent: usize, width: usize) -> String {
    let (mut rows, mut column) = (String::new(), 0);
    for word in line.split_inclusive(|character| {
        character == ' ' || ('\u{2e80}'..'\u{d7a4}').contains(&character)
    }) {
        let length = measure_text_width(word);
        if column > indent && column + length > width {
            rows.truncate(rows.trim_end_matches(' ').len());
            rows += &format!("\n{:indent$}", "", indent = indent.min(width / 2));
            column = indent.min(width / 2);
        }
        rows += word;
        column += length;
    }
    rows + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn markdown_loses_its_marks_and_none_of_its_words() {
        console::set_colors_enabled(false);
        for (text, expected) in [
            ("## A *b* **c**", "A b c\n"),
            ("- one two three four five six", "• one two three four\n  five six\n"),
            ("12. a\n   * b", "12. a\n   • b\n"),
            ("[a](b) Vec<T> a_b_c", "a (b) Vec<T> a_b_c\n"),
            ("[a]: b", "[a]: b\n"),
            ("````md\n```\n# a\n````\nb", "  ```\n  # a\nb\n"),
            ("| a | b |\n|--|--|\n| ccc | d\\|e |", "a    b\nccc  d|e\n"),
            ("&#27;[2J \x1b[2J", "␛[2J ␛[2J\n"),
        ] {
            assert_eq!(super::render(text, 22), expected);
        }
    }
}
