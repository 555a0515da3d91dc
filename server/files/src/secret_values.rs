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

const TELLING_WORDS: &[&str] = &[
    "auth",
    "credential",
    "credentials",
    "dsn",
    "key",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "private",
    "pwd",
    "salt",
    "secret",
    "token",
];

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
    let code = ["js", "mjs", "cjs", "ts", "py", "md"].contains(&extension);
    (!code && !name.split(['.', '-', '_']).any(sample)).then_some(kind)
}

/// A text to look for. Its first `shown` bytes only say where the value is, and stay visible.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Needle {
    pub text: String,
    pub shown: usize,
}

/// `project` is the name of the project's folder, which is no secret unless it serves as one.
pub(crate) fn needles(kind: Kind, text: &str, project: &str) -> Vec<Needle> {
    if kind == Kind::Key && text.contains("-----BEGIN") && !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let mut needles = Vec::new();
    let mut hide = |text: &str, shown| needles.push(Needle { text: text.into(), shown });
    // A line that is commented out often holds the key that was used until yesterday.
    for line in text.split(['\r', '\n']).map(|line| line.trim().trim_start_matches(['#', ' '])) {
        let pairs = if kind == Kind::Key { Vec::new() } else { pairs(line) };
        // The body of a key, in a file of its own or in a value of several lines.
        let body = line.trim_end_matches(['"', '\'']);
        if kind != Kind::Settings && body.len() >= 16 && body.chars().all(is_base64) {
            let assigns = pairs.iter().any(|(_, value)| !value.trim_matches('=').is_empty());
            if !assigns && body.contains(|c: char| c.is_ascii_lowercase()) {
                hide(body, 0);
            }
        }
        if let Some(password) = url_password(line).filter(|word| is_secret("password", word)) {
            hide(password, 0);
        }
        for (name, value) in pairs {
            let name = name.to_ascii_lowercase();
            let telling = TELLING_WORDS.iter().any(|word| name.contains(word));
            if !telling && (kind == Kind::Settings || value.eq_ignore_ascii_case(project)) {
                continue;
            }
            if is_secret(&name, value) {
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
    let line = line.strip_prefix("export").unwrap_or(line).trim_start_matches(['-', ' ', '\t']);
    let named = |(name, _): &(&str, &str)| !name.trim().contains(' ');
    let split = |sign: &str| line.split_once(sign).filter(named);
    let netrc = || Some(("password", line.split_once("password ")?.1.split(' ').next()?));
    let pgpass = || Some(("password", line.splitn(5, ':').nth(4)?));
    let pair = split("=").or_else(|| split(": ")).or_else(netrc).or_else(pgpass);
    let Some((name, value)) = pair else { return Vec::new() };
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inner = &value[1..];
            let closes = |&(at, _): &(usize, &str)| !inner[..at].ends_with('\\');
            inner.match_indices(quote).find(closes).map_or(inner, |(at, _)| &inner[..at])
        }
        _ => [" #", "\t#"]
            .iter()
            .find_map(|mark| value.split_once(mark))
            .map_or(value, |(v, _)| v.trim_end()),
    };
    let fallback = || value.strip_prefix("${")?.strip_suffix('}')?.split_once(":-");
    let value = fallback().map_or(value, |(_, value)| value);
    vec![(name, value)]
}

fn url_password(text: &str) -> Option<&str> {
    let (login, _) = text.split_once("://")?.1.rsplit_once('@')?;
    Some(login.split_once(':')?.1)
}

/// Whether to hide the value wherever it occurs.
fn is_secret(name: &str, value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    // `API_TOKEN` is one for certain; `MAX_TOKENS` and `AUTH_PROVIDER` only hint at one.
    let certain = TELLING_WORDS.iter().any(|word| name.trim_end().ends_with(word));
    let hinted = TELLING_WORDS.iter().any(|word| name.contains(word));
    let suspect = digits < value.len() && (hinted || digits > 0);
    let least = if certain {
        6
    } else if suspect {
        8
    } else {
        12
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::{MASK, NoEditor, Workspace, canonical};

    /// `*` stands for the mask.
    #[track_caller]
    fn check(name: &str, file: &str, text: &str, expected: &str) {
        let folder = tempfile::tempdir().unwrap();
        let root = canonical(folder.path()).join("storefront-api");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join(name), file).unwrap();
        let workspace = Workspace::new(root, Arc::new(NoEditor), Vec::new());
        assert_eq!(workspace.mask(text).replace(MASK, "*"), expected, "{name}: {file}");
    }

    #[test]
    fn a_value_is_hidden_however_it_is_written() {
        for file in [
            "API_KEY=hunter-two",
            "\u{feff}API_KEY=hunter-two\r\n",
            "export API_KEY = \"hunter-two\" # ours",
            "export\tapi_key='hunter-two'",
            "API_KEY=hunter-two # ours",
            "API_KEY=hunter-two\t# ours",
            "# API_KEY=hunter-two",
            "A=1\rAPI_KEY=hunter-two\rB=2",
            "API_KEY: hunter-two",
            "DB=postgres://me:hunter-two@db/app",
            "API_KEY=${API_KEY:-hunter-two}",
        ] {
            check(".env", file, "is hunter-two!", "is *!");
        }
        check(".env.local", "ANY=a1b2c3d4", "a1b2c3d4", "*");
        check("secrets.json", r#"{"a":{"user":"x","token":"hunter-two"}}"#, "hunter-two", "*");
        check("secrets.yaml", "db:\n  - password: hunter-two==\n", "hunter-two==", "*");
        check(".npmrc", "//host/:_authToken=hunter-two", "hunter-two", "*");
        check(".netrc", "machine h login me password hunter-two", "hunter-two", "*");
        check(".git-credentials", "https://me:hunter-two@host", "hunter-two", "*");
        check(".pgpass", "host:5432:db:me:hunter-two", "hunter-two", "*");
    }

    #[test]
    fn the_body_of_a_key_is_hidden() {
        let key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAA==\n-----END PRIVATE KEY-----";
        let hidden = "-----BEGIN PRIVATE KEY-----\n*\n*\n-----END PRIVATE KEY-----";
        check("tls.key", key, key, hidden);
        check(".env", &format!("KEY=\"{key}\""), key, hidden);
        check(".env", &format!("KEY=\"{}\"", key.replace('\n', "\\n")), key, hidden);
        let certificate = key.replace("PRIVATE KEY", "CERTIFICATE");
        check("ca.pem", &certificate, &certificate, &certificate);
    }

    #[test]
    fn the_projects_name_stays_unless_it_is_a_password() {
        check(".env", "APP_NAME=storefront-api", "storefront-api", "storefront-api");
        check(".env", "APP_NAME=storefront-api-7f3a", "storefront-api-7f3a", "*");
        check(".env", "DB_PASSWORD=storefront-api", "storefront-api", "*");
    }

    #[test]
    fn everyday_words_stay_in_code() {
        let file = "DEBUG=true\nPORT=3000\nMODE=development\nURL=http://localhost:3000\nAPP=my-shop\nDB_PASSWORD=postgres\nMAX_TOKENS=128000\nAUTH_PROVIDER=github\n";
        let code = "true 3000 development http://localhost:3000 my-shop postgres 128000 github";
        check(".env", file, code, code);
        check(
            ".env",
            file,
            "PORT=3000 APP=my-shop DB_PASSWORD=postgres",
            "PORT=3000 APP=* DB_PASSWORD=*",
        );
        check(".env.example", "API_KEY=your-key-here", "your-key-here", "your-key-here");
        check(".env.d.ts", "API_KEY: string", "string", "string");
        check(
            ".npmrc",
            "registry=https://packages.example",
            "https://packages.example",
            "https://packages.example",
        );
    }
}
