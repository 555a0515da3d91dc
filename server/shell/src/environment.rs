//! The variables that a command starts with: the user's own, less the secrets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// Nobody can answer a pager, an editor or a prompt, and nobody sees colours.
const UNATTENDED: &[(&str, &str)] = &[
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("EDITOR", "false"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_ASKPASS", ""),
    // Takes the message that git proposes, so that `git rebase --continue` works.
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    // Or a server's log would stay in its buffer.
    ("PYTHONUNBUFFERED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("TERM", "dumb"),
    ("VISUAL", "false"),
];

/// Start-up files could export the secrets again.
const START_UP_FILES: &[&str] = &["BASH_ENV", "ENV"];

const SECRET_WORDS: &[&str] =
    &["AUTH", "AUTHORIZATION", "COOKIE", "CREDS", "DSN", "JWT", "KEYS", "PASS", "PAT", "WEBHOOK"];

/// These also count at the end of a word, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &[
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "SECRET",
    "SECRETS",
    "TOKEN",
];

/// A shorter key is a stand-in for a local model, and may occur in any variable by chance.
const MIN_KEY_BYTES: usize = 8;

pub(crate) fn for_commands(keys: &[String]) -> Environment {
    let mut variables: Environment = std::env::vars_os()
        .filter(|(name, value)| !withheld(&name.to_string_lossy(), &value.to_string_lossy(), keys))
        .collect();
    variables.extend(UNATTENDED.iter().map(|&(name, value)| (name.into(), value.into())));
    // Without it, bash would look the user up at every start.
    #[cfg(unix)]
    variables.entry("SHELL".into()).or_insert("/bin/sh".into());
    variables
}

/// Whether a variable holds a secret, or one of the models' `keys`, and so is kept from child processes.
pub fn withheld(name: &str, value: &str, keys: &[String]) -> bool {
    let name = name.to_ascii_uppercase();
    let telling = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    // These name a socket or a setting, and git fails without them.
    let harmless = name == "SSH_AUTH_SOCK" || name.starts_with("GIT_CONFIG_KEY_");
    let named = name.split(|c: char| !c.is_ascii_alphabetic()).any(telling)
        || name.ends_with("_PWD")
        || name.starts_with("OP_SESSION")
        || name == "BW_SESSION";
    named && !harmless
        || START_UP_FILES.contains(&name.as_str())
        || has_password(value)
        || keys.iter().any(|key| key.len() >= MIN_KEY_BYTES && value.contains(key))
}

fn has_password(url: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    authority.and_then(|part| part.rsplit_once('@')).is_some_and(|(login, _)| login.contains(':'))
}

/// The folders on PATH. A relative one would let the workspace choose the program.
#[cfg(unix)]
pub(crate) fn program_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// One of the system's basic programs. The system's own folders come first.
#[cfg(unix)]
pub(crate) fn system_program(name: &str) -> Option<PathBuf> {
    let folders = ["/bin", "/usr/bin"].map(PathBuf::from).into_iter().chain(program_folders());
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub(crate) fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_withheld_and_settings_are_kept() {
        let keys = ["sk-12345678".to_owned(), "x".to_owned()];
        for (name, value, expected) in [
            ("DEEPSEEK_API_KEY", "a", true),
            ("PGPASSWORD", "a", true),
            ("MYSQL_PWD", "a", true),
            ("npm_config__authToken", "a", true),
            ("GITHUB_TOKEN2", "a", true),
            ("DATABASE_URL", "postgres://me:hunter2@db/app", true),
            ("MINE", "Bearer sk-12345678", true),
            ("DATABASE_URL", "postgres://me@db:5432/app", false),
            ("PATH", "/usr/bin:/x", false),
            ("PWD", "/", false),
            ("GIT_AUTHOR_NAME", "a", false),
            ("TOKENIZERS_PARALLELISM", "a", false),
            ("SSH_AUTH_SOCK", "/a", false),
        ] {
            assert_eq!(super::withheld(name, value, &keys), expected, "{name}={value}");
        }
    }
}
