//! Working out a file's new text. A model writes LF whatever the file has, so texts are matched
//! with LF, and the file's own line ends are put back afterwards.

use std::borrow::Cow;

use memchr::memmem;

use crate::{count_lines, splices};

/// Enough places to choose from.
const MAX_PLACES: usize = 8;

/// Why the old text doesn't name one place.
#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    Missing,
    /// The lines, from 1, of its first few places.
    Ambiguous(Vec<usize>),
}

/// `text` with `new` in the one place of `old`, or with `all` in each of them.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String, Mismatch> {
    let (plain, old, new) = (with_lf(text), with_lf(old), with_lf(new));
    // Places may overlap: `aa` is in `aaa` twice.
    let find =
        |from: usize| Some(from + memmem::find(plain.as_bytes().get(from..)?, old.as_bytes())?);
    let places: Vec<_> =
        std::iter::successors(find(0), |at| find(at + 1)).take(MAX_PLACES).collect();
    let changed = match places[..] {
        [] => return Err(Mismatch::Missing),
        [at] => [&plain[..at], &new, &plain[at + old.len()..]].concat(),
        _ if all && !old.is_empty() => plain.replace(&*old, &new),
        _ => {
            let line = |&at: &usize| count_lines(&plain[..plain.floor_char_boundary(at)]) + 1;
            return Err(Mismatch::Ambiguous(places.iter().map(line).collect()));
        }
    };
    Ok(restore_line_ends(text, &plain, changed))
}

/// `content` as the whole new text of a file that held `text`, with its line ends and final newline.
pub fn rewrite(text: &str, content: &str) -> String {
    let content = content.trim_start_matches('\u{feff}');
    if text.is_empty() || content.is_empty() {
        return content.into();
    }
    let mut changed = with_lf(content).into_owned();
    match (text.ends_with('\n'), changed.ends_with('\n')) {
        (true, false) => changed.push('\n'),
        (false, true) => _ = changed.pop(),
        _ => {}
    }
    restore_line_ends(text, &with_lf(text), changed)
}

/// The lines of `text` that look most like `wanted`, and the number of the first, if any do.
pub fn closest<'a>(text: &'a str, wanted: &str) -> Option<(usize, &'a str)> {
    fn trigrams(line: &str) -> impl Iterator<Item = usize> {
        let hash = |bytes: &[u8]| bytes.iter().fold(0, |hash, &byte| hash * 41 + usize::from(byte));
        line.trim().as_bytes().windows(3).map(move |bytes| hash(bytes) & 0xffff)
    }
    let mut is_wanted = vec![false; 0x10000];
    wanted.lines().flat_map(trigrams).for_each(|trigram| is_wanted[trigram] = true);

    // Running totals of the score and of the length, so that each window costs one subtraction.
    let mut totals = vec![(0, 0)];
    for line in text.split_inclusive('\n') {
        let (score, end) = totals[totals.len() - 1];
        let gain: i64 = trigrams(line).map(|trigram| if is_wanted[trigram] { 3 } else { -1 }).sum();
        totals.push((score + gain, end + line.len()));
    }
    let height = wanted.trim().lines().count().min(totals.len() - 1);
    let score = |first: &usize| totals[first + height].0 - totals[*first].0;
    let first = (0..totals.len() - height).rev().max_by_key(score).filter(|at| score(at) > 0)?;
    Some((first + 1, &text[totals[first].1..totals[first + height].1]))
}

fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// `plain` is `text` with LF. Untouched lines keep their own ending; new ones get the usual one.
fn restore_line_ends(text: &str, plain: &str, changed: String) -> String {
    let crlf = text.len() - plain.len();
    if crlf == 0 {
        return changed;
    }
    let usual = if crlf * 2 >= count_lines(text) { "\r\n" } else { "\n" };
    let mut returns = memmem::find_iter(text.as_bytes(), "\r\n").peekable();
    let mut passed = 0;
    let mut in_text = |in_plain: usize| {
        while returns.next_if(|&at| at < in_plain + passed).is_some() {
            passed += 1;
        }
        in_plain + passed
    };
    let (mut restored, mut done) = (String::with_capacity(changed.len() + crlf), 0);
    for splice in splices(plain, &changed) {
        restored.push_str(&text[done..in_text(splice.range.start)]);
        restored.push_str(&splice.text.replace('\n', usual));
        done = in_text(splice.range.end);
    }
    restored + &text[done..]
}
