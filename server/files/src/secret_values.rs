//! Which files hold secrets, and which of their values are worth hiding.
//!
//! Hiding `development` or `3000` wherever it occurs would garble the project's code for the model
//! and protect nothing, so each value is judged by its name and its looks.

/// How much of a secrets file is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Any value may be.
    Values,
    /// Settings, of which only those with a telling name are.
    Settings,
    /// Every line, unless the file holds only certificates.
    Key,
}

const TELLING_NAMES: &[&str] =
    &["key", "secret", "token", "pass", "pwd", "credential", "auth", "salt", "private", "dsn"];

/// Stand-ins that are also everyday words in code.
const PLAIN_WORDS: &[&str] = &[
    "admin",
    "changeme",
    "default",
    "development",
    "disabled",
    "enabled",
    "example",
    "false",
    "local",
    "localhost",
    "mysql",
    "none",
    "null",
    "password",
    "postgres",
    "production",
    "redis",
    "root",
    "secret",
    "test",
    "testing",
    "token",
    "true",
    "user",
];

/// What a file of this name holds, if secrets.
pub(crate) fn kind(name: &str) -> Option<Kind> {
    let name = name.to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let kind = match (stem, extension) {
        ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519", "") => Kind::Key,
        (_, "pem" | "key" | "p8" | "p12" | "pfx" | "ppk" | "jks" | "keystore") => Kind::Key,
        ("", "npmrc" | "pypirc" | "netrc") | (_, "tfvars" | "tfstate") => Kind::Settings,
        ("credentials" | "service-account", "json" | "toml" | "yaml" | "yml") => Kind::Settings,
        ("secrets" | ".secrets", "json" | "toml" | "yaml" | "yml" | "ini") => Kind::Values,
        ("", "envrc" | "git-credentials" | "pgpass" | "secrets") | (".dev", "vars") => Kind::Values,
        (_, "env") => Kind::Values,
        _ if name.strip_prefix(".env").is_some_and(|s| s.starts_with(['.', '-', '_'])) => {
            Kind::Values
        }
        _ => return None,
    };
    let sample = |word| ["example", "sample", "template", "dist", "schema"].contains(&word);
    (!name.split(['.', '-', '_']).any(sample)).then_some(kind)
}

/// A text to look for. Its first `shown` bytes only say where the value is, and stay visible.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Needle {
    pub text: String,
    pub shown: usize,
}

pub(crate) fn needles(kind: Kind, text: &str) -> Vec<Needle> {
    if kind == Kind::Key && text.contains("-----BEGIN") && !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let mut needles = Vec::new();
    let mut hide = |text: &str, shown| needles.push(Needle { text: text.into(), shown });
    // A line that is commented out often holds the key that was used until yesterday.
    for line in text.lines().map(|line| line.trim().trim_start_matches(['#', ' '])) {
        let pairs = if kind == Kind::Key { Vec::new() } else { pairs(line) };
        // The body of a key, in a file of its own or in a value of several lines.
        let body = line.trim_end_matches(['"', '\'']);
        if kind != Kind::Settings && body.len() >= 16 && body.chars().all(is_base64) {
            let assigns = pairs.iter().any(|(_, value)| !value.trim_matches('=').is_empty());
            if !assigns && body.contains(|c: char| c.is_ascii_lowercase()) {
                hide(body, 0);
            }
        }
        for (name, value) in pairs {
            let name = name.to_ascii_lowercase();
            let telling = TELLING_NAMES.iter().any(|word| name.contains(word));
            if let Some(password) = url_password(line).filter(|word| is_secret(word, true)) {
                hide(password, 0);
            }
            if kind == Kind::Settings && !telling {
                continue;
            }
            if is_secret(value, telling) {
                hide(value, 0);
                // A program prints `\n` as a line break.
                let parts = value.split("\\n").filter(|part| !part.starts_with("-----"));
                parts.filter(|part| part.len() >= 16).for_each(|part| hide(part, 0));
            } else if (telling || !is_trivial(value)) && !value.is_empty() && !is_reference(value) {
                // Too common to hide everywhere, so only beside its name.
                let shown = line.rfind(value).unwrap_or_default();
                hide(&line[..shown + value.len()], shown);
            }
        }
    }
    needles
}

/// The names and values on a line of dotenv, INI, YAML, TOML, JSON or netrc.
fn pairs(line: &str) -> Vec<(&str, &str)> {
    if line.starts_with(['{', '[', '"']) && line.contains("\":") {
        let parts: Vec<_> = line.split('"').collect();
        return parts.windows(3).filter(|w| w[1].trim() == ":").map(|w| (w[0], w[2])).collect();
    }
    let line = line.strip_prefix("export ").unwrap_or(line);
    let named = |(name, _): &(&str, &str)| !name.trim().contains(' ');
    let split = |sign: &str| line.split_once(sign).filter(named);
    let netrc = || Some(("password", line.split_once("password ")?.1.split(' ').next()?));
    let Some((name, value)) = split("=").or_else(|| split(":")).or_else(netrc) else {
        return Vec::new();
    };
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inner = &value[1..];
            let closes = |&(at, _): &(usize, &str)| !inner[..at].ends_with('\\');
            inner.match_indices(quote).find(closes).map_or(inner, |(at, _)| &inner[..at])
        }
        _ => value.split(" #").next().unwrap_or(value).trim_end(),
    };
    vec![(name, value)]
}

fn url_password(text: &str) -> Option<&str> {
    let (login, _) = text.split_once("://")?.1.rsplit_once('@')?;
    Some(login.split_once(':')?.1)
}

/// Whether to hide the value wherever it occurs.
fn is_secret(value: &str, telling_name: bool) -> bool {
    let has = |test: fn(char) -> bool| value.contains(test);
    let random = has(|c| c.is_ascii_digit()) && has(char::is_alphabetic);
    let least = match (telling_name, random) {
        (true, _) => 6,
        (false, true) => 8,
        (false, false) => 16,
    };
    value.len() >= least && !is_trivial(value) && !is_reference(value)
}

fn is_trivial(value: &str) -> bool {
    let host = value.split_once("://").map_or(value, |(_, rest)| rest);
    let local = ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|name| host.starts_with(name));
    value.len() < 4
        || value.len() < 6 && value.parse::<f64>().is_ok()
        || local && !value.contains('?')
        || value.starts_with("./")
        || value.starts_with("-----") && !value.contains("\\n")
        || PLAIN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

fn is_reference(value: &str) -> bool {
    value.starts_with("${") && value.ends_with('}')
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')
}
