//! Finding out which file a path really names.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows. A loop of links ends here, and opening the result then fails.
const MAX_LINKS: usize = 40;

/// The absolute path with symlinks resolved, also where the file or a link's target doesn't exist yet.
pub fn canonical(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        follow(PathBuf::new(), &absolute, &mut 0)
    })
}

fn follow(mut resolved: PathBuf, path: &Path, links: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Prefix(_) | Component::RootDir => resolved.push(part),
            Component::Normal(name) => {
                let next = resolved.join(name);
                resolved = match (dunce::canonicalize(&next), next.read_link()) {
                    (Ok(real), _) => real,
                    (_, Ok(target)) if *links < MAX_LINKS => {
                        *links += 1;
                        follow(resolved, &target, links)
                    }
                    _ => next,
                };
            }
        }
    }
    resolved
}
