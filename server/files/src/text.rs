//! Between a file's bytes and its text.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Result, bail};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// A file is held in memory several times over while it is edited.
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;

/// Enough text to tell an encoding by.
const SAMPLE_BYTES: usize = 16 << 10;

/// The text of a file in any encoding, without its byte-order mark. Line ends stay as they are.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let encoding = match Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding,
        None if memchr::memchr(0, &bytes).is_some() => {
            bail!("`{}` is a binary file of {} bytes, not text.", path.display(), bytes.len())
        }
        None => match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => return Ok(guess(error.as_bytes()).decode(error.as_bytes()).0.into()),
        },
    };
    Ok(encoding.decode(&bytes).0.into())
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let read = || match fs::metadata(path)? {
        file if file.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
        // Opening a pipe would wait for ever.
        file if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        file if file.len() > MAX_FILE_BYTES => Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it has {} bytes, and the limit is {} MiB", file.len(), MAX_FILE_BYTES >> 20),
        )),
        _ => fs::read(path),
    };
    read().map_err(|e| io::Error::new(e.kind(), format!("Cannot read `{}`: {e}.", path.display())))
}
