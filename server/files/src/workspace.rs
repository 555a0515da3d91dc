//! One project's folder: what is in it, what is guarded, and who has its files open.

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::secrets::Secrets;
use crate::walk::walk;
use crate::{Editor, canonical, secret_values};

/// Completion answers while the user types, so it looks no further than this.
const MAX_COMPLETION_ENTRIES: usize = 5_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Why a path needs the user's yes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Outside,
    Secret,
    /// Git runs programs that its hooks and config name.
    Git,
    /// WorkDSH's own, which say what is allowed.
    Settings,
}

pub struct Workspace {
    root: PathBuf,
    editor: Arc<dyn Editor>,
    own: Vec<PathBuf>,
    secrets: Mutex<Secrets>,
}

impl Workspace {
    /// `root` is canonical. `own` names WorkDSH's config file and home folder, which are guarded wherever they are.
    pub fn new(root: PathBuf, editor: Arc<dyn Editor>, own: Vec<PathBuf>) -> Self {
        let own: Vec<_> = own.iter().map(|path| canonical(path)).collect();
        Self { root, editor, secrets: Mutex::new(Secrets::new(&own)), own }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn editor(&self) -> &dyn Editor {
        &*self.editor
    }

    /// For display, with forward slashes. A path outside the workspace stays absolute.
    pub fn relative(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy() {
            name if name.is_empty() => ".".into(),
            name => name.replace(MAIN_SEPARATOR, "/"),
        }
    }

    /// Hides the values in the project's secrets files. Waits for [`Self::find_secrets`], or does its work.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masker = self.secrets().masker.clone();
        masker.mask(text)
    }

    /// Walks the whole tree for secrets files. Blocks.
    pub fn find_secrets(&self) {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.walk(&self.root);
        secrets.refresh(&self.root);
    }

    /// Whether the file holds secrets, or is a link to one that does.
    pub fn is_secret(&self, path: &Path) -> bool {
        let real = canonical(&self.root.join(path));
        self.is_named_secret(path)
            || self.is_named_secret(&real)
            || self.secrets().files().any(|file| *file == real)
    }

    /// The part of `is_secret` that doesn't touch the disk.
    pub(crate) fn is_named_secret(&self, path: &Path) -> bool {
        path.file_name().and_then(|name| secret_values::kind(&name.to_string_lossy())).is_some()
            || self.is_own(path)
    }

    /// The canonical path that `name` means, and why that needs the user's yes, if it does.
    pub fn resolve(&self, name: &str, access: Access) -> (PathBuf, Option<Guard>) {
        let at_home = || Some(std::env::home_dir()?.join(name.strip_prefix("~/")?));
        let typed = at_home().unwrap_or_else(|| self.root.join(name));
        let real = canonical(&typed);
        // Under another letter case or behind a link it is still the same file.
        let writes = |guarded: &str| {
            let spelled = |path: &Path| {
                format!("/{}/", self.relative(path).to_lowercase())
                    .contains(&format!("/{guarded}/"))
            };
            access == Access::Write
                && (spelled(&typed)
                    || spelled(&real)
                    || real.starts_with(canonical(&self.root.join(guarded))))
        };
        let guard = if self.is_own(&real) || writes(".dsh/config.json") {
            Some(Guard::Settings)
        } else if self.is_secret(&typed) {
            Some(Guard::Secret)
        } else if writes(".git") {
            Some(Guard::Git)
        } else {
            (!real.starts_with(&self.root)).then_some(Guard::Outside)
        };
        (real, guard)
    }

    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }

    pub(crate) fn secrets(&self) -> MutexGuard<'_, Secrets> {
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.refresh(&self.root);
        secrets
    }

    /// Relative paths that go on from `typed`, then deeper ones whose name contains its last part.
    /// A folder ends in a slash.
    pub fn complete(&self, typed: &str, limit: usize) -> Vec<String> {
        let (folder, fragment) = typed.rsplit_once('/').unwrap_or(("", typed));
        let (folder, fragment) = (canonical(&self.root.join(folder)), fragment.to_lowercase());
        if !folder.starts_with(&self.root) {
            return Vec::new();
        }
        let near = walk(&folder).max_depth(Some(1)).build().flatten();
        let reach = if fragment.is_empty() { 0 } else { MAX_COMPLETION_ENTRIES };
        let far = walk(&folder).build().flatten().take(reach).filter(|entry| entry.depth() > 1);
        let mut found = Vec::new();
        for entry in near.skip(1).chain(far) {
            if let Some(at) = entry.file_name().to_string_lossy().to_lowercase().find(&fragment) {
                let slash = if entry.file_type().is_some_and(|t| t.is_dir()) { "/" } else { "" };
                found.push((at > 0, entry.depth(), self.relative(entry.path()) + slash));
            }
        }
        found.sort_unstable();
        found.into_iter().take(limit).map(|(_, _, path)| path).collect()
    }
}
