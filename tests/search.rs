//! `search_files`.

use crate::files::{gbk, results, utf16};
use crate::support::*;

#[track_caller]
fn search(world: &World, arguments: Value) -> String {
    results(world, [call("search_files", arguments)]).remove(0)
}

#[test]
fn ignore_rules_hold_with_and_without_git() {
    let mut world = World::new()
        .file(".gitignore", "built/\r\n")
        .file(".workdshignore", "\u{feff}*.log\r\n\r\n# ours\r\n");
    for path in
        ["b.rs", "a/z.rs", ".github/ci.yml", "built/x", "a/x.log", "a/node_modules/x", "c/.git/x"]
    {
        world = world.file(path, "first\nneedle\n");
    }
    let found = ".github/ci.yml:2:needle\na/z.rs:2:needle\nb.rs:2:needle\n";
    assert_eq!(search(&world, json!({"content": "ne+dle"})), found);
    assert_eq!(search(&world.git(), json!({"content": "ne+dle"})), found);
}

#[test]
fn an_ignore_file_that_cannot_be_read_is_named() {
    let world = World::new().file(".workdshignore", utf16("*.log\r\n"));
    assert_has(search(&world, json!({"content": "x"})), "`.workdshignore` is not UTF-8");
    world.write(".workdshignore", "*.log\n{a\n");
    assert_has(search(&world, json!({"content": "x"})), ".workdshignore: line 2");
}

#[test]
fn a_pattern_names_files_as_in_gitignore() {
    let mut world = World::new();
    for path in ["a.rs", "src/b.rs", "src/c.md", "src/deep/d.rs", "app/[id]/e.ts"] {
        world = world.file(path, "text\n");
    }
    let absolute = format!("{}/*.rs", world.root.display());
    let cases = [
        ("*.rs", "a.rs src/b.rs src/deep/d.rs"),
        ("./*.rs", "a.rs"),
        (&absolute, "a.rs"),
        ("src/*", "src/b.rs src/c.md"),
        ("src/**/*.rs", "src/b.rs src/deep/d.rs"),
        ("deep/", "src/deep/d.rs"),
        ("*.{md,ts}", "app/[id]/e.ts src/c.md"),
        ("app/[id]/*", "app/[id]/e.ts"),
        ("[ab].rs", "a.rs src/b.rs"),
        (".", "a.rs app/[id]/e.ts src/b.rs src/c.md src/deep/d.rs"),
    ];
    let found = results(
        &world,
        cases.map(|(pattern, _)| call("search_files", json!({"pattern": pattern}))),
    );
    let found: Vec<_> = found.iter().map(|paths| paths.trim().replace('\n', " ")).collect();
    assert_eq!(found, cases.map(|(_, paths)| paths));
    assert_eq!(
        search(&world, json!({"pattern": "*.md", "content": "(?i)TEXT"})),
        "src/c.md:1:text\n"
    );
}

#[test]
fn every_encoding_and_line_end_is_searched() {
    let world = World::new()
        .file("binary", "注释\n\0")
        .file("bom", "\u{feff}# 注释\r\n")
        .file("gbk", gbk(""))
        .file("large", "filler\n".repeat(100_000) + "# 注释")
        .file("utf16", utf16("\r\n# 注释\r\n"));
    let found = "bom:1:# 注释\ngbk:1:# 这是中文注释\nlarge:100001:# 注释\nutf16:2:# 注释\n";
    assert_eq!(search(&world, json!({"content": "^(# .*)?注释$"})), found);
}

#[test]
fn no_secret_and_nothing_outside_is_found() {
    let long = format!("needle{}hunter-two-and-more", " ".repeat(285));
    let world = World::new()
        .file(".env", "TOKEN=hunter-two-and-more\nneedle=1\n")
        .file("long", long)
        .file("../outside/f", "needle");
    world.sh("ln -s ../outside folder; ln -s ../outside/f file; ln -s .env alias; mkfifo pipe");
    let found = search(&world, json!({"content": "needle"}));
    assert!(found.starts_with("long:1:needle") && found.lines().count() == 1, "{found}");
    assert_lacks(found, "hunter");
    assert_has(search(&world, json!({"content": "^TOKEN=h"})), "No matches");
    assert_has(search(&world, json!({"pattern": "../outside/*"})), "Only the workspace");
}

#[test]
fn many_matches_are_cut_at_the_same_place_every_time() {
    let world = World::new();
    let name = |number| format!("{:02}/{number:03}", number / 20);
    (0..400).for_each(|number| world.write(name(number), "hit\nhit\n"));
    let first: String = (0..100).map(|n| format!("{0}:1:hit\n{0}:2:hit\n", name(n))).collect();
    let found = search(&world, json!({"content": "hit"}));
    assert_has(found.strip_prefix(&first).unwrap(), "there are more");

    world.write("wide", format!("{}\n", "wide ".repeat(50)).repeat(150));
    let found =
        search(&world.set("model.contextWindow", json!(16_000)), json!({"content": "wide"}));
    assert!(found.len() <= 16_000 && found.ends_with("to see them.]\n"), "{found}");
}

#[test]
fn a_wrong_search_says_how_to_mend_it() {
    let world = World::new();
    for (arguments, advice) in [
        (json!({}), "Give `pattern`"),
        (json!({"content": "f("}), "backslash"),
        (json!({"content": "a\nb"}), "for one line"),
        (json!({"content": "((a{999}){999}){999}"}), "size limit"),
        (json!({"content": "a".repeat(20_000)}), "Shorten"),
        (json!({"pattern": "{a"}), "must be a glob"),
        (json!({"pattern": "{a,".repeat(1000)}), "Shorten"),
        (json!({"pattern": "{a,".repeat(250) + &"}".repeat(250)}), "must be a glob"),
        (json!({"pattern": "TODO"}), "give `content`"),
    ] {
        assert_has(search(&world, arguments), advice);
    }
}

#[test]
fn a_path_narrows_the_search() {
    let world = World::new().file("a.rs", "x").file("src/b.md", "x").file("src/deep/c.rs", "x");
    let absolute = format!("{}/src", world.root.display());
    for (path, pattern, found) in [
        ("src", "", "src/b.md src/deep/c.rs"),
        ("./src/", "*.rs", "src/deep/c.rs"),
        (&absolute, "deep/*", "src/deep/c.rs"),
        ("a.rs", "", "a.rs"),
        (".", "*.rs", "a.rs src/deep/c.rs"),
    ] {
        let lines = search(&world, json!({"content": "x", "path": path, "pattern": pattern}));
        assert_eq!(lines.replace(":1:x\n", " ").trim(), found);
    }
}
