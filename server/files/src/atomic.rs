//! Replacing a file so that it is whole at every moment, old or new.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use tempfile::{Builder, NamedTempFile};

use crate::canonical;

const TEMPORARY_PREFIX: &str = ".workdsh-";

/// Makes parent folders, writes through a symlink, and keeps the file's mode and owner.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(&canonical(path), bytes).map_err(|error| {
        let cause = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "the disk is full. Free some space, then try again".into()
            }
            ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied => {
                "it or its folder is read-only. Make it writable, then try again".into()
            }
            _ => error.to_string(),
        };
        io::Error::new(error.kind(), format!("Cannot write `{}`: {cause}.", path.display())).into()
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    let old = fs::symlink_metadata(path).ok();
    match &old {
        None => fs::create_dir_all(folder)?,
        Some(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
        // A rename would get round the protection.
        Some(old) if old.permissions().readonly() => return Err(ErrorKind::PermissionDenied.into()),
        Some(_) => {}
    }
    stage(folder, |file| fill(file, old.as_ref(), bytes))?.persist(path)?;
    Ok(())
}

fn fill(mut file: &File, old: Option<&Metadata>, bytes: &[u8]) -> io::Result<()> {
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; others can still keep its group.
            _ = fchown(file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(file, None, Some(old.gid())));
        }
        if file.metadata()?.permissions() != old.permissions() {
            file.set_permissions(old.permissions())?;
        }
    }
    file.write_all(bytes)?;
    // Otherwise a power cut could store the rename but not the text.
    file.sync_data()
}

/// A complete temporary file in `folder`.
fn stage(folder: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<NamedTempFile> {
    let mut builder = Builder::new();
    builder.prefix(TEMPORARY_PREFIX);

    // Here the file gets a name only once it is written, so a kill meanwhile leaves nothing behind.
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, 0o666.into()).map(File::from) {
            fill(&file)?;
            let source = format!("/proc/self/fd/{}", file.as_raw_fd());
            let link = |name: &Path| Ok(linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            if let Ok(named) = builder.make_in(folder, link) {
                return Ok(NamedTempFile::from_parts(file, named.into_temp_path()));
            }
        }
    }

    let named = builder.make_in(folder, |name| File::create_new(name))?;
    fill(named.as_file())?;
    Ok(named)
}
