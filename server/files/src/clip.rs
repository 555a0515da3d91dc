//! Bounding a text without splitting a character.

use std::borrow::Cow;

/// The longest start of `text` that fits.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The head, a note of the cut and the tail, in at most `max_bytes`.
pub fn clip_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let note = |cut: usize| format!("\n[... {cut} bytes cut ...]\n");
    let Some(room) = max_bytes.checked_sub(note(text.len()).len()) else {
        return clip(text, max_bytes).into();
    };
    let head = clip(text, room / 2);
    let tail = &text[text.ceil_char_boundary(text.len() - (room - head.len()))..];
    [head, &note(text.len() - head.len() - tail.len()), tail].concat().into()
}
