//! From the bytes that a terminal sends to keys.

const PASTE_START: &str = "\x1b[200~";
const PASTE_END: &str = "\x1b[201~";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Typed(char),
    Pasted(char),
    Enter,
    Backspace,
    EraseWord,
    EraseLine,
    Escape,
    EndOfInput,
    Other,
}

#[derive(Default)]
pub struct Decoder {
    /// The start of a character or of an escape sequence.
    unfinished: Vec<u8>,
    pasting: bool,
}

impl Decoder {
    /// Takes what came since the last call. An escape that nothing followed by the next call is the Escape key.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Key> {
        if bytes.is_empty() && !self.pasting && self.unfinished == b"\x1b" {
            self.unfinished.clear();
            return vec![Key::Escape];
        }
        bytes.iter().filter_map(|byte| self.push(*byte)).collect()
    }

    fn push(&mut self, byte: u8) -> Option<Key> {
        self.unfinished.push(byte);
        let is_whole = match self.unfinished[..] {
            [0x1b] | [0x1b, b'[' | b'O'] => false,
            [0x1b, b'[', .., last] => !(0x20..0x40).contains(&last),
            _ => !str::from_utf8(&self.unfinished).is_err_and(|error| error.error_len().is_none()),
        };
        let bytes = is_whole.then(|| std::mem::take(&mut self.unfinished))?;
        let text = String::from_utf8_lossy(&bytes);
        Some(match text.chars().next()? {
            _ if text == PASTE_START || text == PASTE_END => {
                self.pasting = text == PASTE_START;
                Key::Other
            }
            '\x1b' => Key::Other,
            '\r' if self.pasting => Key::Pasted('\n'),
            character if self.pasting => Key::Pasted(character),
            '\r' | '\n' => Key::Enter,
            '\x7f' | '\x08' => Key::Backspace,
            '\x17' => Key::EraseWord,
            '\x15' => Key::EraseLine,
            '\x04' => Key::EndOfInput,
            character if character.is_control() => Key::Other,
            character => Key::Typed(character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Key::*;
    use super::*;

    #[test]
    fn keys_are_the_same_wherever_the_bytes_are_cut() {
        let bytes = "é\x1b[1;5A\x1by\x1b[200~y\r\x1b[201~中\r".as_bytes();
        let keys =
            [Typed('é'), Other, Other, Other, Pasted('y'), Pasted('\n'), Other, Typed('中'), Enter];
        for cut in 0..bytes.len() {
            let mut decoder = Decoder::default();
            assert_eq!([decoder.feed(&bytes[..cut]), decoder.feed(&bytes[cut..])].concat(), keys);
        }
    }
}
