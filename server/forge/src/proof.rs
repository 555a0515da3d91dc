//! Telling whether two cases ran the same command, though with other inputs.

/// These succeed whatever the procedure did, so they prove it only if the skill itself relies on them.
const LOOKING: [&str; 16] = [
    "cat",
    "cd",
    "find",
    "git diff",
    "git log",
    "git show",
    "git status",
    "grep",
    "head",
    "ls",
    "pwd",
    "rg",
    "tail",
    "tree",
    "wc",
    "which",
];

/// What a command line's success shows to have succeeded: each program, with its subcommand or script.
pub fn signatures(line: &str) -> Vec<String> {
    // After `;`, `|`, `||` or `&` the exit status no longer speaks for what came before.
    let rest =
        ["&&", ">&", "&>"].iter().fold(line.trim().to_owned(), |rest, it| rest.replace(it, ""));
    if rest.contains([';', '|', '&', '\n']) {
        return Vec::new();
    }
    let signature = |command: &str| {
        let mut words = command.split_whitespace().skip_while(|word| word.contains('='));
        let program = words.next()?.trim_start_matches("./");
        let telling = |word: &&str| !word.starts_with('-') && !["run", "exec"].contains(word);
        let second = words
            .find(telling)
            .filter(|word| !program.contains(['/', '.']) && !word.starts_with(char::is_numeric));
        Some(second.map_or(program.to_owned(), |second| {
            format!("{program} {}", second.trim_start_matches("./"))
        }))
    };
    line.split("&&").filter_map(signature).collect()
}

pub fn proves(signature: &str, skill: &str) -> bool {
    let looks = LOOKING.iter().any(|name| {
        signature.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    });
    !looks || signature.split(' ').all(|word| skill.contains(word)) && signature.contains(' ')
}

#[test]
fn a_command_is_known_by_its_program_and_subcommand() {
    for (line, expected) in [
        ("cd web && CI=1 npm run build -- --fast", &["cd web", "npm build"][..]),
        ("./release.sh minor", &["release.sh"]),
        ("python3 -m pytest tests/a.py", &["python3 pytest"]),
        ("cargo test 2>&1", &["cargo test"]),
        ("cargo test || true", &[]),
        ("cargo test; echo $?", &[]),
        ("cargo test &", &[]),
    ] {
        assert_eq!(signatures(line), expected);
    }
    assert!(proves("cargo test", "") && proves("grep done", "run `grep -q done log`"));
    assert!(!proves("ls", "it fails") && !proves("git status", "run `make`"));
}
