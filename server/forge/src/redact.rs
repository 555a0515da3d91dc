//! Finding secrets by their looks and by the words around them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use files::MASK;
use regex::bytes::Regex;

use crate::lock;

const MAX_KNOWN: usize = 200;

/// What the text that a rule finds must look like to count as a secret.
#[derive(Clone, Copy)]
enum Looks {
    Any,
    /// Code and prose also put things after the word "password".
    Random,
}

/// Compiling a pattern costs more than all the rest of capturing a turn, so it waits until a text has one of the
/// rule's signs in lower case. The secret is the first group that took part.
struct Rule {
    signs: &'static [&'static str],
    pattern: &'static str,
    looks: Looks,
}

const NAMES: &[&str] =
    &["key", "secret", "token", "passw", "passphrase", "_pass", "pwd", "credential", "auth"];

const RULES: [Rule; 13] = [
    Rule {
        signs: &["private key"],
        pattern: r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z))|((?:[\w+/=]{16,}\s+)+[\w+/=]*\s*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----)",
        looks: Looks::Any,
    },
    Rule {
        signs: &[
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "npm_",
            "pypi-",
            "hf_",
            "gsk_",
            "xai-",
            "aiza",
            "akia",
            "asia",
            "eyj",
        ],
        pattern: r"\b((?:sk-|[sr]k_live_|[sr]k_test_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|pypi-Ag|gsk_|AIza)[\w-]{12,}|(?:npm_|hf_|xai-)[[:alnum:]]{30,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        looks: Looks::Any,
    },
    Rule {
        signs: &["://"],
        pattern: r"://[^\s:/@]*:([^\s/]+)@|hooks\.slack\.com/services/([\w/]+)",
        looks: Looks::Any,
    },
    Rule {
        signs: &["authorization", "cookie"],
        pattern: r#"(?i:authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token) +)([\w.~+/=-]{6,})|(?i:cookie: *)(\w+=[^\r\n"']+)"#,
        looks: Looks::Any,
    },
    Rule {
        signs: &["curl "],
        pattern: r#"curl [^\n]*?(?:-u|--user) ["']?[^\s:]+:([^\s"']+)"#,
        looks: Looks::Any,
    },
    Rule {
        signs: &["mysql"],
        pattern: r#"\bmysql(?:dump|admin)? (?:[^\n|;&]*? )?-p["']?([^\s"'`;]+)"#,
        looks: Looks::Any,
    },
    Rule { signs: &["bearer "], pattern: r"(?i)bearer +([\w.~+/=-]+)", looks: Looks::Random },
    // An environment variable or an option.
    Rule {
        signs: NAMES,
        pattern: r#"(?:(?:_KEY|APIKEY|SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|CREDENTIALS?)=|--[a-z-]*(?:password|token|secret|api-?key)=)(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`;&|]+))"#,
        looks: Looks::Any,
    },
    // A bare value that ends a line of YAML or of a properties file.
    Rule {
        signs: &["passw", "secret", "apikey", "_key", "-key", "_token"],
        pattern: r"(?m)(?:(?i:password|passwd|secret|api[_-]?key)|_KEY|_TOKEN)(?:: +|=)([[:alnum:]][[:alnum:]!#%*+/=@^~-]{7,})\r?$",
        looks: Looks::Any,
    },
    // A quoted value in code or in a settings file.
    Rule {
        signs: NAMES,
        pattern: r#"(?i)(?:(?:api|access|secret|private|license|signing)[_-]?key|secret|[a-z][_-]?token|password|passwd|passphrase)\\?["']? *(?::[\w&' ]*=|[:=]) *\\?["']([^\s"'\\]{6,})"#,
        looks: Looks::Any,
    },
    Rule {
        signs: NAMES,
        pattern: r#"(?i)(?:key|secret|token|password|passwd|passphrase|pwd|credentials?|auth)(?:\\?["'`*]* *[:=] *| is )\\?["'`]?([[:graph:]&&[^"'`;,\\]]+)"#,
        looks: Looks::Random,
    },
    // After nothing but a space, a short word such as "base64url" is no secret.
    Rule {
        signs: &["key ", "secret ", "token ", "password "],
        pattern: r#"(?i)--[a-z-]*(?:password|token|secret|api-?key) +["']?([^\s"'`;]+)|(?:key|secret|token|password) +["'`]?([[:graph:]&&[^"'`;,]]{14,})"#,
        looks: Looks::Random,
    },
    Rule {
        signs: &["密码", "密钥", "令牌", "口令"],
        pattern: r#"(?:密码|密钥|令牌|口令)(?:是|为|：|[:= ])*([[:graph:]&&[^"'`;,]]+)"#,
        looks: Looks::Random,
    },
];

/// Remembers the secrets that it has found, to know them again where nothing gives them away.
#[derive(Default)]
pub struct Redactor {
    known: Mutex<VecDeque<String>>,
}

impl Redactor {
    pub fn learn(&self, text: &str) {
        self.find(text);
    }

    pub fn redact(&self, text: &str) -> String {
        let mut secrets = self.find(text);
        for known in lock(&self.known).iter() {
            secrets.extend(text.match_indices(known).map(|(at, _)| at..at + known.len()));
        }
        secrets.sort_by_key(|secret| secret.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for secret in secrets {
            if secret.start >= done {
                redacted.extend([&text[done..secret.start], MASK]);
            }
            done = done.max(secret.end);
        }
        redacted + &text[done..]
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
        let lower = text.to_ascii_lowercase();
        let mut secrets = Vec::new();
        for (rule, regex) in RULES.iter().zip(&COMPILED) {
            if !rule.signs.iter().any(|sign| lower.contains(sign)) {
                continue;
            }
            let regex = regex.get_or_init(|| {
                Regex::new(&format!("(?-u){}", rule.pattern)).expect("a valid pattern")
            });
            let mut from = 0;
            while let Some(found) = regex
                .captures_at(text.as_bytes(), from)
                .and_then(|all| all.iter().skip(1).flatten().next())
            {
                let value = text.get(found.range()).unwrap_or_default().trim_end_matches('.');
                let secret = !is_placeholder(value)
                    && (matches!(rule.looks, Looks::Any) || is_random(value));
                // What was passed over may itself be a name, as in "the key token: ...".
                from = if secret || value.len() > 100 { found.end() } else { found.start() };
                if secret {
                    secrets.push(found.start()..found.start() + value.len());
                    self.remember(value);
                }
            }
        }
        secrets
    }

    /// `PASSWORD=postgres` must not hide the word "postgres" everywhere.
    fn remember(&self, value: &str) {
        let mut known = lock(&self.known);
        if (is_random(value) || value.len() >= 12 && !is_path(value))
            && !known.iter().any(|known| known == value)
        {
            known.push_front(value.to_owned());
            known.truncate(MAX_KNOWN);
        }
    }
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '<', '{', '%', '*', '…'])
        || value.to_ascii_lowercase().starts_with("your")
        || MASK.starts_with(value)
        || value.starts_with(MASK)
}

fn is_path(value: &str) -> bool {
    value.starts_with(['/', '~', '.']) || value.contains("://")
}

fn is_random(value: &str) -> bool {
    let code = value.contains(['(', '[', '<']) || value.contains("::") || is_path(value);
    let file = value.split(':').next().and_then(|name| name.rsplit_once('.')).is_some_and(
        |(_, extension)| {
            extension.len() <= 4 && extension.bytes().all(|byte| byte.is_ascii_lowercase())
        },
    );
    let mixed = value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic());
    value.len() >= 8 && mixed && !code && !file
}

#[test]
fn secrets_are_hidden_and_the_rest_is_kept() {
    // A secret stands between « and ». They are joined here so that no scanner takes this file for a leak.
    let cases = [
        "export API_KEY=«plainword»; echo $API_KEY",
        "DB_PASSWORD='«two words»' ./run --token=«abc»",
        "use «sk-·dummy-0123456789abcdef», or «ghp_·0123456789abcdefghij».",
        "aws «AKIA·ABCDEFGHIJKLMNOP» «eyJ·hbGciOiJIUzI1.eyJzdWIiOiIx.c2ln»",
        "postgres://app:«p@ss»@db/main",
        "curl -H 'Authorization: Bearer «abcdefgh»' -u me:«pw»",
        r#"{"apiKey": "«not-random»", "password":"«hunter»"}"#,
        "my password is «hunter2024». The key token: «a1b2c3d4e5»",
        "数据库密码是«Xy12345678»，请记住",
        "a\n«-----BEGIN RSA PRIVATE· KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----»\nb",
        "«-----BEGIN PRIVATE· KEY-----\nMIIE cut off»",
        "API_KEY=«d0a1b2c3d4» and bare «d0a1b2c3d4»",
        "login --password «hunter22» with key «0a1b2c3d4e5f6071», token base64url, API_KEY=your-key",
        "DB_PASSWORD: «correcthorse»\r\napi_key=«plainvalue»\n  password: «battery-staple»",
        r#"const API_KEY: &str = "«zq81hf02»"; password := "«hunter»""#,
        "mysql -u root -p«opensesame» shop; mysql -p shop; mkdir -pv a",
        "password: string\nself.password = password\napi_key: settings.api_key",
        "POSTGRES_PASSWORD=«postgres» starts postgres",
        "API_KEY=$KEY TOKEN=<yours> PASSWORD=... API_KEY=${A} SECRET=[secret hidden]",
        "let token = lexer.next_token(); max_tokens: 4096; key: sha256(x); the token is expired",
        "task-runner-for-everything https://example.com:8080/a@b, auth src/oauth2.rs:10",
    ];
    for case in cases.map(|case| case.replace('·', "")) {
        let pieces = case.split(['«', '»']).enumerate();
        let expected: String =
            pieces.map(|(n, piece)| if n % 2 == 1 { MASK } else { piece }).collect();
        let redactor = Redactor::default();
        assert_eq!(redactor.redact(&case.replace(['«', '»'], "")), expected);
        assert_eq!(redactor.redact(&expected), expected);
    }
}
