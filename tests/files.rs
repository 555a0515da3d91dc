//! Reading, writing and editing files, and the questions that guard them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

const GBK_COMMENT: &[u8] = b"# \xd5\xe2\xca\xc7\xd6\xd0\xce\xc4\xd7\xa2\xca\xcd\n";

pub fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

/// Runs a turn of these calls, and returns their results.
#[track_caller]
pub fn results(world: &World, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    world.model.rounds.push(replies.into_iter().chain([text("Done.")]));
    world.task("Work").ok().results()
}

pub fn gbk(code: &str) -> Vec<u8> {
    [GBK_COMMENT, code.as_bytes()].concat()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn bytes(world: &World, path: &str) -> Vec<u8> {
    fs::read(world.root.join(path)).unwrap()
}

#[track_caller]
fn check(before: impl AsRef<[u8]>, change: Reply, after: impl AsRef<[u8]>) -> String {
    let world = World::new().file("f", before);
    let result = results(&world, [read("f"), change]).remove(1);
    let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(shown(&bytes(&world, "f")), shown(after.as_ref()), "{result}");
    result
}

#[track_caller]
fn refused(file: impl AsRef<[u8]>, change: Reply, reason: &str) {
    assert_has(check(&file, change, &file), reason);
}

#[test]
fn line_ends_stay() {
    check(
        "a\r\nstray\nb\r\nc\r\n",
        edit("f", "b\nc", "b\nnew\nc"),
        "a\r\nstray\nb\r\nnew\r\nc\r\n",
    );
    check("a\r\nstray\nb\r\n", edit("f", "a\nstray\nb", "A\nstray\nB"), "A\r\nstray\nB\r\n");
    check("a\r\nstray\nb\r\n", write("f", "a\nstray\nb\nc\n"), "a\r\nstray\nb\r\nc\r\n");
    check("a\nb\n", edit("f", "a\r\nb", "a\r\nc"), "a\nc\n");
}

#[test]
fn the_final_newline_is_neither_lost_nor_added() {
    check("a\nb\n", edit("f", "b", "c"), "a\nc\n");
    check("a\nb", edit("f", "b", "c"), "a\nc");
    check("a\n", write("f", "b"), "b\n");
    check("a", write("f", "b\n"), "b");
    check("a", edit("f", "a", "a\n"), "a\n");
}

#[test]
fn a_byte_order_mark_is_neither_lost_nor_added() {
    check("\u{feff}one\n", edit("f", "one", "1"), "\u{feff}1\n");
    check("\u{feff}one\n", write("f", "\u{feff}1\n"), "\u{feff}1\n");
    check("one\n", edit("f", "one", "1"), "1\n");
}

#[test]
fn the_encoding_stays() {
    check(gbk("x = 1\n"), edit("f", "1", "2"), gbk("x = 2\n"));
    check(gbk("x = 1\n"), write("f", "# 这是中文注释\ny = 3\n"), gbk("y = 3\n"));
    check(utf16("# 注释\r\nx = 1\r\n"), edit("f", "1", "😀"), utf16("# 注释\r\nx = 😀\r\n"));
    check(utf16("# 注释\nx = 1\n"), write("f", "# 注释\ny\n"), utf16("# 注释\ny\n"));
    refused(gbk("x = 1\n"), edit("f", "1", "😀"), "GBK, cannot hold `😀`");
    refused(b"\xef\xbb\xbfx = 1 \xff\n", edit("f", "1", "2"), "not regular UTF-8");
}

#[test]
fn new_text_lands_exactly_as_given() {
    check("é😀x\n", edit("f", "x", r"$$ $' $& $1 \1"), "é😀$$ $' $& $1 \\1\n");
    let all = json!({"path": "f", "old_string": "a", "new_string": "aa", "replace_all": true});
    check("a b a\n", call("edit_file", all), "aa b aa\n");
}

#[test]
fn an_edit_that_does_not_fit_says_how_to_mend_it() {
    let code = "import os\n\ndef total(items):\n\treturn sum(items)\n\nprint(os.name)\n";
    let guess = edit("f", "def total(item):\n    return sum(item)", "");
    refused(code, guess, "line 3:\ndef total(items):\n\treturn sum(items)\n");
    refused(code, edit("f", "items", "x"), "lines [3, 4]");
    refused("aaa", edit("f", "aa", "b"), "more than one place");
    refused(code, edit("f", "zzz", "x"), "Read the file");
    refused(code, edit("f", "", "x"), "is empty");
    refused(code, edit("f", "import", "import"), "are the same");
    refused(code, edit("f", "import", "\0"), "Only text");
    refused(b"a\0b", edit("f", "a", "c"), "binary file");
}

#[test]
fn modes_and_links_stay() {
    let world = World::new().file("run.sh", "one\n").file("data", "one\n").file("real", "one\n");
    world.sh(
        "chmod 755 run.sh; chmod 664 data; ln -s real link; ln -s sub/made dangling; touch usual",
    );
    let changes = [edit("run.sh", "one", "two"), read("data"), write("data", "two\n")];
    results(
        &world,
        changes.into_iter().chain([edit("link", "one", "two"), write("dangling", "two\n")]),
    );
    let mode =
        |path: &str| fs::metadata(world.root.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("run.sh"), mode("data"), mode("sub/made")], [0o755, 0o664, mode("usual")]);
    assert_eq!(world.sh("cat run.sh data real sub/made"), "two\n".repeat(4));
    assert_eq!(world.sh("readlink link; readlink dangling"), "real\nsub/made\n");
}

#[test]
fn only_a_file_that_was_read_whole_and_has_not_changed_is_replaced() {
    let world = World::new().file("f", "one\ntwo\n");
    let path = world.root.join("f");
    let lines = |offset| call("read_file", json!({"path": "f", "offset": offset, "limit": 1}));
    let append = then(move |_| {
        fs::write(path, "one\ntwo\nthree\n").unwrap();
        write("f", "mine\n")
    });
    let said =
        results(&world, [write("f", "mine\n"), lines(1), write("f", "mine\n"), lines(2), append]);
    assert_has(&said[0], "you have not read it");
    assert_has(&said[2], "not seen all");
    assert_has(&said[4], "changed after it was read");
    assert_eq!(world.read("f"), "one\ntwo\nthree\n");

    let rest = call("read_file", json!({"path": "f", "offset": 2}));
    results(
        &world,
        [lines(1), rest, edit("f", "one", "1"), write("f", "mine\n"), write("f", "again\n")],
    );
    assert_eq!(world.read("f"), "again\n");
}

#[test]
fn a_change_is_shown_as_a_diff() {
    let world = World::new().file("my app/[id]/a.ts", "1\n2\n3\n4\n5\n");
    let run =
        world.script([edit("my app/[id]/a.ts", "5", "five"), text("Done.")]).task("Work").ok();
    assert_eq!(run.texts("tool_started", "title"), ["Edit my app/[id]/a.ts"]);
    let diff =
        "--- a/my app/[id]/a.ts\n+++ b/my app/[id]/a.ts\n@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n+five\n";
    assert_eq!(run.texts("tool_finished", "diff"), [diff]);
}

#[test]
fn what_cannot_be_read_is_named() {
    let world = World::new().file("src/notes.txt", "").file("logo.png", b"\x89PNG\0\0");
    world.sh("mkfifo pipe; ln -s loop loop");
    fs::File::create(world.root.join("huge")).unwrap().set_len(65 << 20).unwrap();
    let cases = [
        ("notes.md", "Similar names: src/notes.txt"),
        ("src/notes.txt", "empty"),
        ("src", "is a folder"),
        ("logo.png", "binary file of 6 bytes"),
        ("pipe", "not a regular file"),
        ("loop", "symbolic links"),
        ("huge", "limit is 64 MiB"),
        ("", "must be a file name"),
    ];
    for (result, (_, reason)) in
        results(&world, cases.map(|(path, _)| read(path))).iter().zip(cases)
    {
        assert_has(result, reason);
    }
}

#[test]
fn a_long_file_is_read_in_parts_that_fit() {
    let lines: String = (1..=3000).map(|number| format!("line {number}\n")).collect();
    let world = World::new()
        .set("model.contextWindow", json!(16_000))
        .file("lines", &lines)
        .file("line", "界".repeat(9000));
    let part = |arguments| results(&world, [call("read_file", arguments)]).remove(0);

    let first = part(json!({"path": "lines"}));
    let (shown, note) = first.rsplit_once('\n').unwrap();
    let count = shown.lines().count();
    assert!(first.len() <= 16_000 && lines.starts_with(shown));
    assert_eq!(
        note,
        format!("[Lines 1-{count} of 3000. For more, read with offset {}.]", count + 1)
    );
    assert_eq!(
        part(json!({"path": "lines", "offset": 3000})),
        "line 3000\n\n[Lines 3000-3000 of 3000.]"
    );
    assert_has(part(json!({"path": "lines", "offset": 3001})), "only 3000 lines");

    let first = part(json!({"path": "line"}));
    assert_has(&first, &format!("offset 1 and column {}.", first.matches('界').count() + 1));
    assert_eq!(part(json!({"path": "line", "column": 8999})), "界界\n[Lines 1-1 of 1.]");
}

#[test]
fn a_large_file_of_one_line_is_edited_with_small_results() {
    let half = "x".repeat(10 << 20);
    let world = World::new().file("f", format!("{half}OLD{half}"));
    let run = world
        .script([
            edit("f", "OLD", "NEW"),
            call("search_files", json!({"content": "NEW"})),
            text("Done."),
        ])
        .task("Work")
        .ok();
    assert_has(&run.results()[1], "xNEWx");
    assert!(run.stdout.len() < 30_000);
}

#[test]
fn guarded_paths_ask_first() {
    let world =
        World::new().file(".env", "A=1\n").file("../outside", "old\n").file("vault", "B=1\n").git();
    symlink("../outside", world.root.join("link")).unwrap();
    world.sh("ln -s .. up; ln -s ../missing dangling; ln -s .env alias; ln -s vault .env.local; ln -s .git/hooks hooks");
    let listing = || world.sh("cat .env vault ../outside; ls -A . .. .git/hooks");
    let before = listing();
    let cases = [
        (read("../outside"), "outside the workspace"),
        (read(world.folder.join("outside").to_str().unwrap()), "outside the workspace"),
        (read("missing/../up/outside"), "outside the workspace"),
        (edit("link", "old", "new"), "outside the workspace"),
        (write("dangling", "new"), "outside the workspace"),
        (write("../project-two/new", "new"), "outside the workspace"),
        (write("~/new", "new"), "outside the workspace"),
        (read(".env"), "secrets"),
        (read("alias"), "secrets"),
        (read("vault"), "secrets"),
        (edit(".env", "1", "2"), "secrets"),
        (read("~/.workdsh/config.json"), "secrets"),
        (write(".git/hooks/pre-commit", "new"), "git's own"),
        (write("hooks/pre-commit", "new"), "git's own"),
        (write("sub/.GIT/config", "new"), "git's own"),
        (write("sub/.git", "new"), "git's own"),
        (write(".dsh/config.json", "{}"), "WorkDSH's own"),
        (write(".DSH/x/../Config.json", "{}"), "WorkDSH's own"),
        (write("~/.workdsh/new", "{}"), "WorkDSH's own"),
    ];
    for (reply, reason) in cases {
        world.model.rounds.push([reply]);
        assert_has(world.task("Work").exits(3).ending(), reason);
    }
    assert_eq!(listing(), before);

    let unasked = [
        read(".git/HEAD"),
        write(".gitignore", "a"),
        write(".github/ci.yml", "a"),
        write(".env.example", "A="),
    ];
    assert_lacks(results(&world, unasked).concat(), "Error");
}

#[test]
fn a_yes_lets_a_guarded_call_through() {
    let world = World::new().file(".env", "TOKEN=hunter-two\n").file("../outside", "old\n");
    let world = world.script([read(".env"), edit("../outside", "old", "new"), text("Done.")]);
    let run = world.run(&["run", "Work", "--json", "--yes"]).ok();
    assert_eq!(run.texts("approval", "title")[0], "Read `.env`");
    assert_eq!(run.results()[0], "TOKEN=hunter-two\n");
    assert_eq!(world.read("../outside"), "new\n");
}

#[test]
fn secret_values_are_masked_and_the_mask_is_never_written() {
    let code = "url = 'hunter-two'\nport = 3000\nlate = 'made-later'\n";
    let world = World::new()
        .file(".gitignore", "deploy\n")
        .file("deploy/.env.local", "TOKEN=hunter-two\nPORT=3000\n")
        .file("app.py", code);
    let root = world.root.clone();
    let new_secret = then(move |_| {
        fs::write(root.join(".env"), "PASSWORD=made-later\n").unwrap();
        fs::remove_dir_all(root.join("deploy")).unwrap();
        call("read_file", json!({"path": "app.py", "offset": 1}))
    });
    let said = results(
        &world,
        [
            read("app.py"),
            new_secret,
            call("read_file", json!({"path": "app.py", "column": 10})),
            edit("app.py", "url = 'hunter", "url = '[secret hidden]"),
            edit("app.py", "url = ''", "x"),
            write("app.py", "url = ''\n"),
        ],
    );
    assert_eq!(said[0], code.replace("hunter-two", "[secret hidden]"));
    assert_lacks(said[1..].concat(), "made-later");
    assert_lacks(said.concat(), "r-two");
    assert_has(&said[3], "cannot be written");
    assert_eq!(world.read("app.py"), code);
}

#[test]
fn a_read_only_file_is_left_alone() {
    let world = World::new().file("f", "old\n");
    world.sh("chmod 444 f");
    assert_has(&results(&world, [edit("f", "old", "new")])[0], "read-only");
    assert_eq!(world.read("f"), "old\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_or_read_only_disk_is_named_and_harms_nothing() {
    for (prepare, reason) in
        [("true", "the disk is full"), ("mount -o remount,ro \"$PWD\"", "read-only")]
    {
        let world = World::new()
            .set("forge.enabled", json!(false))
            .script([edit("f", "old", &"new ".repeat(50_000)), text("Done.")]);
        // The small disk exists only in this private mount namespace.
        let script = format!(
            "mount -t tmpfs -o size=64k small \"$PWD\"; cd \"$PWD\"; echo old > f; {prepare}
             workdsh run Work --json; ls -A >&2; cat f >&2"
        );
        let run = Process::start(world.program("unshare").args(["-rm", "sh", "-ec", &script]))
            .wait()
            .ok();
        assert_has(&run.results()[0], reason);
        assert_eq!(run.stderr, "f\nold\n");
    }
}

#[test]
fn a_folders_name_does_not_become_a_file() {
    let world = World::new();
    let write = call("write_file", json!({"path": "docs/", "content": ""}));
    assert_has(&results(&world, [write])[0], "names a folder");
    assert!(!world.exists("docs"));
}
