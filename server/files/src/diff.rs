//! Comparing and merging texts. The work follows the size of the change, and is bounded in time.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::{memchr, memchr_iter, memrchr};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

/// After this long a comparison settles for a coarser result, which is still correct.
const PATIENCE: Duration = Duration::from_millis(200);

const CONTEXT_LINES: usize = 3;

/// Puts `text` in the place of the bytes `range`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// The least changes that turn `before` into `after`, ascending. None splits a character or a CRLF.
pub fn splices(before: &str, after: &str) -> Vec<Splice> {
    let narrow = |(range, new): Hunk| {
        let old = &before[range.clone()];
        let (mut head, mut tail) = common_ends(old, new);
        while !is_boundary(old, head) || !is_boundary(new, head) {
            head -= 1;
        }
        while !is_boundary(old, old.len() - tail) || !is_boundary(new, new.len() - tail) {
            tail -= 1;
        }
        let text = new[head..new.len() - tail].into();
        Splice { range: range.start + head..range.end - tail, text }
    };
    hunks(before, after).into_iter().map(narrow).collect()
}

/// The change to the file `name` as a unified diff; empty if there is none. A new file has no `before`.
pub fn unified_diff(name: &str, before: Option<&str>, after: &str) -> String {
    let lines = Comparison::new(before.unwrap_or_default(), after, CONTEXT_LINES);
    let skipped = count_lines(&after[..lines.start]);
    let span = |range: Range<usize>| {
        format!("{},{}", skipped + range.start + usize::from(!range.is_empty()), range.len())
    };
    let mut diff = String::new();
    for group in group_diff_ops(lines.ops, CONTEXT_LINES) {
        if diff.is_empty() {
            let old_name = before.map_or("/dev/null".into(), |_| format!("a/{name}"));
            diff = format!("--- {old_name}\n+++ b/{name}\n");
        }
        let (first, last) = (group[0], group[group.len() - 1]);
        let old = span(first.old_range().start..last.old_range().end);
        let new = span(first.new_range().start..last.new_range().end);
        _ = writeln!(diff, "@@ -{old} +{new} @@");
        for change in group.iter().flat_map(|op| op.iter_changes(&lines.old, &lines.new)) {
            _ = write!(diff, "{}{}", change.tag(), change.value());
            if !diff.ends_with('\n') {
                diff.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    diff
}

/// `base` with the changes of both `ours` and `theirs`. Changes to neighbouring lines do not clash.
/// The error is the first line of `theirs`, from 1, where both changed the same text differently.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Result<String, usize> {
    let their_hunks = hunks(base, theirs);
    let mut all = [hunks(base, ours), their_hunks.clone()].concat();
    all.sort_by_key(|(range, _)| (range.start, range.end));
    all.dedup();
    let clash = |pair: &&[Hunk]| pair[1].0.start < pair[0].0.end || pair[0].0 == pair[1].0;
    if let Some(pair) = all.windows(2).find(clash) {
        let at = pair[0].0.start;
        let earlier = their_hunks.iter().take_while(|(range, _)| range.start < at);
        return Err(earlier.fold(count_lines(&base[..at]) + 1, |line, (range, new)| {
            line + count_lines(new) - count_lines(&base[range.clone()])
        }));
    }

    let mut merged = String::with_capacity(theirs.len());
    let mut append = |lines: &str| {
        // One side dropped the final newline, and the other added lines after it.
        if !merged.is_empty() && !merged.ends_with('\n') && !lines.is_empty() {
            merged.push_str(if base.ends_with("\r\n") { "\r\n" } else { "\n" });
        }
        merged.push_str(lines);
    };
    let mut done = 0;
    for (range, new) in all {
        append(&base[done..range.start]);
        append(new);
        done = range.end;
    }
    append(&base[done..]);
    Ok(merged)
}

/// Whole lines of the old text, as bytes, and the lines that take their place.
type Hunk<'a> = (Range<usize>, &'a str);

fn hunks<'a>(before: &'a str, after: &'a str) -> Vec<Hunk<'a>> {
    let lines = Comparison::new(before, after, 0);
    let size = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut old, mut new) = (lines.start, lines.start);
    let mut hunks = Vec::new();
    for op in &lines.ops {
        let old_end = old + size(&lines.old[op.old_range()]);
        let new_end = new + size(&lines.new[op.new_range()]);
        if op.tag() != DiffTag::Equal {
            hunks.push((old..old_end, &after[new..new_end]));
        }
        (old, new) = (old_end, new_end);
    }
    hunks
}

/// The lines from the first difference to the last, compared.
struct Comparison<'a> {
    /// Where they start, in both texts.
    start: usize,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    ops: Vec<DiffOp>,
}

impl<'a> Comparison<'a> {
    /// Takes in `context` more lines on each side.
    fn new(before: &'a str, after: &'a str, context: usize) -> Self {
        let bytes = before.as_bytes();
        let (head, tail) = common_ends(before, after);
        let line_start = |at: usize| memrchr(b'\n', &bytes[..at]).map_or(0, |at| at + 1);
        let line_end = |at: usize| memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |n| at + n + 1);
        let (mut start, mut end) = (line_start(head), line_end(bytes.len() - tail));
        for _ in 0..context {
            (start, end) = (line_start(start.saturating_sub(1)), line_end(end));
        }
        let lines = |text: &'a str| -> Vec<_> {
            text[start..text.len() - (bytes.len() - end)].split_inclusive('\n').collect()
        };
        let (old, new) = (lines(before), lines(after));
        let deadline = Some(Instant::now() + PATIENCE);
        let ops = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { start, old, new, ops }
    }
}

/// How many bytes two texts share at their start, and how many of the rest at their end.
fn common_ends(a: &str, b: &str) -> (usize, usize) {
    // Whole blocks are compared first, which is many times faster than going byte by byte.
    const BLOCK: usize = 256;
    fn shared<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).count()
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let head = BLOCK * shared(a.chunks_exact(BLOCK), b.chunks_exact(BLOCK));
    let head = head + shared(a[head..].iter(), b[head..].iter());
    let (a, b) = (&a[head..], &b[head..]);
    let tail = BLOCK * shared(a.rchunks_exact(BLOCK), b.rchunks_exact(BLOCK));
    (head, tail + shared(a.iter().rev().skip(tail), b.iter().rev().skip(tail)))
}

fn is_boundary(text: &str, at: usize) -> bool {
    text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
}

/// How many lines end in `text`.
pub fn count_lines(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
}
