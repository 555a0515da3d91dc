//! Between a file's bytes and its text.

use std::borrow::Cow;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// A file is held in memory several times over while it is edited.
pub(crate) const MAX_FILE_BYTES: usize = 64 << 20;

/// Enough text to tell an encoding by.
const SAMPLE_BYTES: usize = 16 << 10;

/// The text of a file in any encoding, without its byte-order mark. Line ends stay as they are.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(read(path, None)?.0)
}

/// Also says how the text is stored. `expected` is the name of the encoding to try first.
pub(crate) fn read(path: &Path, expected: Option<&str>) -> Result<(String, Format)> {
    let bytes = read_bytes(path)?;
    let Some((mut encoding, mark)) = detect(&bytes, true) else {
        bail!("`{}` is a binary file of {} bytes, not text.", path.display(), bytes.len())
    };
    if mark == 0 && (encoding != UTF_8 || bytes.is_ascii()) {
        // ASCII fits every legacy encoding, and a few characters may fit several.
        encoding =
            expected.and_then(|name| Encoding::for_label(name.as_bytes())).unwrap_or(encoding);
    }
    let mut format = Format { encoding, marked: mark > 0, exact: true };
    if format == Format::PLAIN {
        return Ok((String::from_utf8(bytes)?, format));
    }
    let text = encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned();
    format.exact = format.encode(&text).is_ok_and(|again| *again == bytes);
    Ok((text, format))
}

/// The encoding and the length of the byte-order mark, or nothing for a binary file.
/// `whole` is false for only the start of a file, which may end within a character.
pub(crate) fn detect(bytes: &[u8], whole: bool) -> Option<(&'static Encoding, usize)> {
    if let Some(marked) = Encoding::for_bom(bytes) {
        return Some(marked);
    }
    if memchr::memchr(0, bytes).is_some() {
        return None;
    }
    if bytes.len() - Encoding::utf8_valid_up_to(bytes) < if whole { 1 } else { 4 } {
        return Some((UTF_8, 0));
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], whole && end == bytes.len());
    Some((detector.guess(None, Utf8Detection::Deny), 0))
}

/// How a file stores its text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Format {
    encoding: &'static Encoding,
    marked: bool,
    /// Encoding the file's text gives back the very same bytes.
    exact: bool,
}

impl Format {
    pub const PLAIN: Self = Self { encoding: UTF_8, marked: false, exact: true };

    /// The name of an encoding that no byte-order mark gives away.
    pub fn legacy_name(self) -> Option<&'static str> {
        (!self.marked && self.encoding != UTF_8).then(|| self.encoding.name())
    }

    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        let name = self.encoding.name();
        ensure!(
            self.exact,
            "it has bytes that are not regular {name}, and writing would alter them"
        );
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        if self.encoding == UTF_16LE {
            Ok(utf16(u16::to_le_bytes))
        } else if self.encoding == UTF_16BE {
            Ok(utf16(u16::to_be_bytes))
        } else if self.marked {
            Ok(["\u{feff}", text].concat().into_bytes().into())
        } else {
            // An encoder replaces what it cannot hold, and not always says so.
            let kept = |text: &str, bytes: &[u8]| {
                self.encoding.decode_without_bom_handling(bytes).0 == text
            };
            let bytes = self.encoding.encode(text).0;
            if self.encoding != UTF_8 && !kept(text, &bytes) {
                let mut characters = text.split_inclusive(|_| true);
                let lost =
                    characters.find(|c| !kept(c, &self.encoding.encode(c).0)).unwrap_or(text);
                bail!(
                    "its encoding, {name}, cannot hold `{lost}`. Use other characters or an escape"
                );
            }
            Ok(bytes)
        }
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let read = || match fs::metadata(path)? {
        file if file.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
        // Opening a pipe would wait for ever.
        file if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        file if file.len() > MAX_FILE_BYTES as u64 => Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it has {} bytes, and the limit is {} MiB", file.len(), MAX_FILE_BYTES >> 20),
        )),
        _ => fs::read(path),
    };
    read().map_err(|e| io::Error::new(e.kind(), format!("Cannot read `{}`: {e}.", path.display())))
}
