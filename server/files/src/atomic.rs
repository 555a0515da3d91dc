//! Replacing a file so that it is whole at every moment, old or new.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::Result;
use tempfile::{Builder, NamedTempFile};

use crate::canonical;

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
    stage(folder, path, |file| fill(file, old.as_ref(), bytes))?.persist(path)?;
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

/// A complete temporary file beside `path`. Its lock says that its writer lives.
fn stage(
    folder: &Path,
    path: &Path,
    fill: impl Fn(&File) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    // Here the file gets a name only once it is written, so a kill meanwhile leaves nothing behind.
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(file) = open(folder, flags, 0o666.into()).map(File::from) {
            _ = file.try_lock();
            fill(&file)?;
            let source = format!("/proc/self/fd/{}", file.as_raw_fd());
            let link = |name: &Path| Ok(linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            if let Ok(named) = give_name(folder, path, link) {
                return Ok(NamedTempFile::from_parts(file, named.into_temp_path()));
            }
        }
    }

    let named = give_name(folder, path, |name| File::create_new(name))?;
    _ = named.as_file().try_lock();
    fill(named.as_file())?;
    Ok(named)
}

/// The name follows from `path`, so that the next write finds and removes what a kill left.
fn give_name<T>(
    folder: &Path,
    path: &Path,
    make: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(path.file_name());
    let name = format!(".workdsh-{hash:x}");
    Builder::new().prefix(&name).rand_bytes(0).make_in(folder, &make).or_else(|_| {
        let taken = folder.join(&name);
        if taken.is_file() && File::open(&taken).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(taken);
        }
        Builder::new().prefix(&name).make_in(folder, &make)
    })
}
