//! Properties of edits, diffs and encodings.

use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::text::read;
use crate::{Mismatch, clip_middle, closest, merge, replace, rewrite, splices, unified_diff};

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

/// Few pieces, so that texts have much in common; some share their first or last bytes.
fn any_text() -> impl Strategy<Value = String> {
    text_of(&["a", "b", " ", "\n", "\n", "\r\n", "\r", "é", "è", "©", "界", "😀", "😁", "$1"], 40)
}

fn lines(most: usize) -> impl Strategy<Value = String> {
    text_of(&["a", "b", "c", "é", "😀", "$&", "\n", "\r\n"], most)
}

fn lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Applies a unified diff as strictly as `git apply`.
fn patch(before: &str, diff: &str) -> String {
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let (mut after, mut done) = (String::new(), 0);
    let mut diff = diff.split_inclusive('\n').skip(2).peekable();
    while let Some(line) = diff.next() {
        let (sign, mut text) = line.split_at(1);
        if diff.next_if(|next| next.starts_with('\\')).is_some() {
            text = &text[..text.len() - 1];
        }
        if sign == "@" {
            let (start, count) = text[3..].split_once(' ').unwrap().0.split_once(',').unwrap();
            let start = start.parse::<usize>().unwrap() - usize::from(count != "0");
            after += &old[done..start].concat();
            done = start;
            continue;
        }
        if sign != "+" {
            assert_eq!(old[done], text);
            done += 1;
        }
        if sign != "-" {
            after += text;
        }
    }
    after + &old[done..].concat()
}

proptest! {
    #[test]
    fn splices_give_the_new_text_and_split_nothing(
        head in any_text(), old in any_text(), new in any_text(), tail in any_text(), times in 0..9usize,
    ) {
        let (head, tail) = (head.repeat(times), tail.repeat(times));
        let (before, after) = (format!("{head}{old}{tail}"), format!("{head}{new}{tail}"));
        let (mut text, mut limit) = (before.clone(), before.len());
        for splice in splices(&before, &after).iter().rev() {
            prop_assert!(splice.range.end <= limit && before[splice.range.clone()] != splice.text);
            for at in [splice.range.start, splice.range.end] {
                prop_assert!(!(before[..at].ends_with('\r') && before[at..].starts_with('\n')));
            }
            text.replace_range(splice.range.clone(), &splice.text);
            limit = splice.range.start;
        }
        prop_assert_eq!(&text, &after);
        prop_assert_eq!(patch(&before, &unified_diff("f", Some(&before), &after)), after);
    }

    #[test]
    fn a_replacement_changes_its_one_place(text in lines(30), old in lines(3), new in lines(6)) {
        let (plain, wanted) = (lf(&text), lf(&old));
        let places = (0..=plain.len()).filter(|&at| plain.as_bytes()[at..].starts_with(wanted.as_bytes()));
        match (places.count(), replace(&text, &old, &new, false)) {
            (1, Ok(after)) => prop_assert_eq!(lf(&after), plain.replacen(&wanted, &lf(&new), 1)),
            (0, Err(Mismatch::Missing)) | (2.., Err(Mismatch::Ambiguous(_))) => {}
            other => prop_assert!(false, "{other:?}"),
        }
    }

    #[test]
    fn text_around_a_replacement_keeps_its_bytes(head in lines(20), tail in lines(20), new in "[x-z\n]{0,5}") {
        let after = replace(&format!("{head}<OLD>{tail}"), "<OLD>", &format!("<{new}>"), false).unwrap();
        prop_assert!(after.starts_with(&head) && after.ends_with(&tail));
    }

    #[test]
    fn a_rewrite_keeps_the_line_ends(text in lines(30), content in lines(30)) {
        let crlf = |text: &str| lf(text).replace('\n', "\r\n") + "end\r\n";
        prop_assert_eq!(rewrite(&crlf(&text), &(lf(&content) + "end")), crlf(&content));
        prop_assert_eq!(rewrite(&text, &text), text);
    }

    #[test]
    fn no_text_makes_an_edit_panic(text in any_text(), old in any_text(), new in any_text(), all: bool) {
        _ = (replace(&text, &old, &new, all), rewrite(&text, &new), merge(&text, &old, &new));
        prop_assert!(closest(&text, &old).is_none_or(|(_, found)| text.contains(found)));
    }

    #[test]
    fn a_merge_with_one_changed_side_is_that_side(base in any_text(), side in any_text()) {
        for (ours, theirs) in [(&base, &side), (&side, &base), (&side, &side)] {
            prop_assert_eq!(merge(&base, ours, theirs), Ok(side.clone()));
        }
    }

    #[test]
    fn a_merge_keeps_both_sides_or_names_the_clash(count in 1..30usize, ours: Index, theirs: Index) {
        let (ours, theirs) = (ours.index(count), theirs.index(count));
        let text = |changes: &[(usize, &str)]| -> String {
            let word = |line| changes.iter().find(|change| change.0 == line).map_or("line", |change| change.1);
            (0..count).map(|line| format!("{} {line}\n", word(line))).collect()
        };
        let both = [(ours, "ours"), (theirs, "theirs")];
        let expected = if ours == theirs { Err(ours + 1) } else { Ok(text(&both)) };
        prop_assert_eq!(merge(&text(&[]), &text(&both[..1]), &text(&both[1..])), expected);
    }

    #[test]
    fn a_file_is_written_back_byte_for_byte_or_refused(
        mark in select(vec![&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]),
        body in prop::collection::vec(1..=255u8, 0..24),
    ) {
        let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), [mark, &body].concat());
        std::fs::write(&file, &bytes).unwrap();
        let (text, format) = read(file.path(), None).unwrap();
        prop_assert!(format.encode(&text).ok().is_none_or(|again| *again == bytes));
    }

    #[test]
    fn an_ascii_edit_keeps_a_legacy_encoding(
        (encoding, word) in select(vec![
            (GBK, "中文注释"), (BIG5, "繁體註解"), (SHIFT_JIS, "日本語の説明"),
            (EUC_KR, "한국어 주석"), (WINDOWS_1251, "комментарий"), (WINDOWS_1252, "déjà vu"),
        ]),
        times in 1..5usize, new in "[a-z ]{0,9}",
    ) {
        let bytes = |value: &str| encoding.encode(&format!("# {}\nx = {value}\n", word.repeat(times))).0.into_owned();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes("OLD")).unwrap();
        let (text, format) = read(file.path(), None).unwrap();
        let after = replace(&text, "OLD", &new, false).unwrap();
        prop_assert_eq!(format.encode(&after).unwrap(), bytes(&new));
    }

    #[test]
    fn a_cut_fits(text in any_text(), times in 1..5usize, most in 0..200usize) {
        let text = text.repeat(times);
        let cut = clip_middle(&text, most);
        prop_assert!(cut.len() <= most && (cut == text) == (text.len() <= most));
    }
}
