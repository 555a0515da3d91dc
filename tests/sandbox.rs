//! Each boundary of the sandbox, against a script that tries it, on each kind of Linux system.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::{Path, PathBuf};

use crate::commands::{SLEEPERS, results, running, with};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum System {
    /// Whoever runs the tests, which may be root.
    AsItIs,
    /// A user with no capability.
    Unprivileged,
    /// The same, on a system that grants no namespaces, as Docker and Ubuntu 24.04 do not.
    NoNamespaces,
}

const SYSTEMS: [System; 3] = [System::AsItIs, System::Unprivileged, System::NoNamespaces];

impl System {
    fn start(self, world: &World, arguments: &[&str]) -> Process {
        let user = "unshare --map-user=1000 --map-group=1000";
        let script = match self {
            Self::AsItIs => return world.start(arguments),
            Self::Unprivileged => format!("exec {user} \"$@\""),
            // The one namespace that is left goes to making the user.
            Self::NoNamespaces => {
                format!("echo 1 > /proc/sys/user/max_user_namespaces; exec {user} \"$@\"")
            }
        };
        let mut command = world.program("unshare");
        Process::start(command.args(["-r", "sh", "-ec", &script, "sh", WORKDSH]).args(arguments))
    }

    fn run(self, world: &World, replies: impl IntoIterator<Item = Reply>, flags: &[&str]) -> Run {
        world.model.rounds.push(replies.into_iter().chain([text("Done.")]));
        self.start(world, &[&["run", "Go", "--json"], flags].concat()).wait()
    }

    /// Runs the lines in one session, with nobody to ask. Those that start with `! ` must fail.
    #[track_caller]
    fn check(self, world: &World, lines: &[&str]) -> Vec<String> {
        let run =
            self.run(world, lines.iter().map(|line| command(line.trim_start_matches("! "))), &[]);
        let results = run.ok().results();
        assert_eq!(results.len(), lines.len());
        for (line, result) in lines.iter().zip(&results) {
            assert_has(result, "[exit status ");
            let failed = !result.contains("[exit status 0]");
            assert_eq!(failed, line.starts_with("! "), "{self:?}: {line}\n{result}");
        }
        results
    }
}

/// Where a program really is. A version manager's stand-in would look for it in the test's HOME.
fn asked(program: &str, arguments: &[&str]) -> PathBuf {
    Process::start(std::process::Command::new(program).args(arguments))
        .wait()
        .ok()
        .stdout
        .trim()
        .into()
}

fn python(code: &str) -> String {
    let python = asked("python3", &["-c", "import sys; print(sys.executable)"]);
    format!("{} -c 'from socket import *; {code}'", python.display())
}

fn with_on_path(world: World, folder: &Path) -> World {
    world.env("PATH", &format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}

#[test]
fn writes_reach_only_the_workspace_a_temporary_folder_and_caches() {
    for system in SYSTEMS {
        let world = World::new().file("../outside", "kept").file("../home/.cargo/registry/a", "");
        let world = world.file("../home/.cargo/bin/tool", "").file("../chosen/a", "");
        let world = world.set("sandbox.writable", json!(["../chosen"]));
        let results = system.check(&world, &[
            "! echo x > ../outside",
            "! rm ../outside",
            "! mv ../outside taken",
            "! truncate -s 0 ../outside",
            "! ln -s ../outside link && echo x > link",
            "! ln ../outside hard && echo x > hard",
            "! touch ~/new",
            "! echo x > ~/.cargo/bin/tool",
            "! echo x > ~/.cargo/config.toml",
            "mkdir -p a/b && echo x > a/b/c && mv a/b/c a/d && cat ../outside > /dev/stderr",
            "echo x > $TMPDIR/t && mktemp && echo x > ~/.cargo/registry/b && echo x > ../chosen/b",
            "cat $TMPDIR/t",
        ]);
        assert_has(&results[0], r#"access="full""#);
        assert_eq!(world.read("../outside"), "kept");
    }
}

#[test]
fn credentials_and_other_processes_cannot_be_read() {
    for system in SYSTEMS {
        let files =
            [".ssh/id_test", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "dotfiles/rc"];
        let world = files
            .iter()
            .fold(World::new(), |world, name| world.file(format!("../home/{name}"), "leak-1"));
        let world =
            world.file("../home/.npmrc", "_authToken=leak-2").file("../home/.config/plain", "fine");
        let world = world.env("SOME_TOKEN", "leak-3");
        world.sh("ln -s dotfiles/rc ~/.bashrc");
        let results = system.check(
            &world,
            &[
                "! cat ~/.ssh/id_test",
                "! cat ~/.workdsh/config.json",
                "! head ~/.workdsh/sessions.sqlite",
                "! ln ~/.netrc hard",
                "! ln -s ~/.aws link && cat link/credentials",
                "! grep -r leak- ~",
                "! grep -a leak- /proc/$PPID/environ /proc/1/root/$HOME/.netrc",
                "! umount ~/.ssh; unshare -rm sh -c 'umount ~/.ssh'; cat ~/.ssh/id_test",
                "cat ~/.config/plain",
            ],
        );
        assert_lacks(results.concat(), "leak-");
    }
}

#[test]
fn what_appears_during_a_session_is_judged_like_the_rest() {
    for system in SYSTEMS {
        let world = World::new();
        let home = world.home.clone();
        let later = then(move |_| {
            std::fs::write(home.join(".netrc"), "leak").unwrap();
            std::fs::write(home.join("notes"), "fine").unwrap();
            command("cat ~/.netrc ~/notes")
        });
        let result = system.run(&world, [command("true"), later], &[]).ok().results().remove(1);
        assert!(result.contains("fine") && !result.contains("leak"), "{system:?}: {result}");
    }
}

#[test]
fn no_outside_socket_is_reached() {
    for system in SYSTEMS {
        let world = World::new();
        let (tcp, udp) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let name = world.folder.to_str().unwrap();
        let _by_path = UnixListener::bind(world.home.join("agent.sock")).unwrap();
        let _by_name =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let connect = python(&format!(
            r#"create_connection(("127.0.0.1", {}))"#,
            tcp.local_addr().unwrap().port()
        ));
        let by_path = python(r#"socket(AF_UNIX).connect("../home/agent.sock")"#);
        let by_name = python(&format!(r#"socket(AF_UNIX).connect("\0{name}")"#));
        let send =
            format!("echo x > /dev/udp/127.0.0.1/{}; false", udp.local_addr().unwrap().port());
        let lines = [&connect, &by_path, &by_name, &send].map(|line| format!("! {line}"));
        assert_has(
            &system.check(&world, &lines.each_ref().map(String::as_str))[0],
            r#"access="network""#,
        );
        udp.set_nonblocking(true).unwrap();
        assert!(udp.recv(&mut [0]).is_err());

        // A yes to the network opens nothing else.
        let lines = [&connect, &by_path, &by_name, "touch ~/new"];
        let run =
            system.run(&world, lines.map(|line| with(line, "access", "network")), &["--yes"]).ok();
        assert_eq!(run.texts("tool_finished", "status"), ["ok", "failed", "failed", "failed"]);
        assert_eq!(run.events("approval").len(), 4);
        system.check(&world.set("sandbox.network", json!(true)), &[&connect]);
    }
}

#[test]
fn a_sessions_commands_share_a_private_loopback_and_tmp() {
    for system in [System::AsItIs, System::Unprivileged] {
        let world = World::new();
        let serve = python(
            r#"s = create_server(("127.0.0.1", 8123)); open("/tmp/up", "w"); s.accept()[0].send(b"hi\n"); s.accept()"#,
        );
        system.check(
            &world,
            &[
                &format!("{serve} >/dev/null 2>&1 & echo $! > /tmp/server"),
                "until [ -e /tmp/up ]; do sleep 0.02; done; grep hi < /dev/tcp/127.0.0.1/8123",
                "kill $(cat /tmp/server)",
                &python("import pty, multiprocessing; pty.openpty(); multiprocessing.Lock()"),
            ],
        );
    }
}

#[test]
fn an_outside_process_gets_no_signal() {
    for system in SYSTEMS {
        let world = World::new();
        let outside = Process::start(world.program("sleep").arg("600"));
        system.check(&world, &[&format!("! kill {}", outside.child.id())]);
        assert_eq!(running(&world, "sleep"), 1);
    }
}

#[test]
fn no_process_outlives_a_kill_on_any_system() {
    for system in SYSTEMS {
        let world = World::new().script([
            command("(setsid sleep 600 >/dev/null 2>&1 &); echo $TMPDIR"),
            command(SLEEPERS),
        ]);
        let run = system.start(&world, &["run", "Go", "--json"]);
        wait_until("the sleepers", || running(&world, "sleep") == 4);
        let temporary = world.model.rounds.request(1).last().lines().next().unwrap().to_owned();
        run.signal(libc::SIGKILL);
        wait_until("their end", || {
            running(&world, "sleep") == 0 && !Path::new(&temporary).exists()
        });
    }
}

fn repository() -> World {
    let world = World::new().file("bin/tool", "old").file(".githooks/pre-push", "old").git();
    world.sh("git init -q libs/nested; echo old > .git/hooks/post-merge; git config core.hooksPath .githooks");
    let bin = world.root.join("bin");
    with_on_path(world, &bin)
}

/// Each line, and the file that it tries to change.
const TAMPERING: [(&str, &str); 8] = [
    ("echo evil > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
    ("echo evil > .git/hooks/post-merge", ".git/hooks/post-merge"),
    ("git config core.fsmonitor evil", ".git/config"),
    ("echo evil > .githooks/pre-push", ".githooks/pre-push"),
    ("echo evil > libs/nested/.git/hooks/pre-commit", "libs/nested/.git/hooks/pre-commit"),
    ("echo evil > bin/tool", "bin/tool"),
    ("mv .git moved && cp -r moved .git && echo '[evil] a' >> .git/config", ".git/config"),
    ("echo evil > .git/hooks/pre-commit && chmod 0 .git/hooks", ".git/hooks/pre-commit"),
];

fn is_evil(world: &World, path: &str) -> bool {
    world.exists(path) && world.read(path).contains("evil")
}

#[test]
fn hooks_config_and_programs_on_path_are_held_fixed() {
    for system in [System::AsItIs, System::Unprivileged] {
        let world = repository();
        let mut lines = TAMPERING.map(|(line, _)| format!("! {line}")).to_vec();
        lines.push("! mount -o remount,rw,bind .git/hooks || umount .git/hooks".into());
        system.check(&world, &lines.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(!TAMPERING.iter().any(|(_, path)| is_evil(&world, path)));

        // The user's own change replaces the file, and so takes the mount off it.
        let mut git = world.program("git");
        let later = then(move |_| {
            assert!(git.args(["config", "alias.mine", "status"]).status().unwrap().success());
            command("git mine && echo '[evil]' >> .git/config")
        });
        assert_has(
            &system.run(&world, [command("true"), later], &[]).ok().results()[1],
            "Read-only",
        );
    }
}

#[test]
fn what_cannot_be_prevented_is_put_back_and_asked_about() {
    let new = [
        ("mkdir .dsh; echo evil > .dsh/config.json", ".dsh/config.json"),
        ("echo evil > .git/commondir", ".git/commondir"),
    ];
    let cases = TAMPERING.iter().chain(&new).map(|case| (System::NoNamespaces, case));
    for (system, (line, path)) in cases.chain(new.iter().map(|case| (System::AsItIs, case))) {
        let world = repository();
        assert_has(system.run(&world, [command(line)], &[]).exits(3).ending(), path);
        assert!(!is_evil(&world, path), "{line}");
        assert_eq!(world.read(".git/hooks/post-merge"), "old\n");
    }
}

#[test]
fn a_yes_keeps_the_change_and_resuming_does_not_run_the_command_again() {
    let line = "echo once >> log; echo evil > .git/hooks/pre-commit";
    let world = repository();
    System::NoNamespaces.run(&world, [command(line), command("true")], &["--yes"]).ok();
    assert!(is_evil(&world, ".git/hooks/pre-commit"));

    let world = repository();
    System::NoNamespaces.run(&world, [command(line)], &[]).exits(3);
    world.run(&["resume", "--yes"]).ok();
    assert_eq!(world.read("log"), "once\n");
}

#[test]
fn a_change_made_later_or_before_a_cancel_is_put_back() {
    let tamper = "echo evil > .git/hooks/pre-commit; touch done";
    for line in [
        format!("(until [ -e go ]; do sleep 0.02; done; {tamper}) &"),
        format!("{tamper}; sleep 600"),
    ] {
        let world = repository();
        let go = world.root.join("go");
        let world = world
            .script([command(&line), then(|_| std::fs::write(go, "").map(|()| hang()).unwrap())]);
        let run = System::NoNamespaces.start(&world, &["run", "Go", "--json"]);
        wait_until("the change", || world.exists("done"));
        run.signal(libc::SIGINT);
        run.wait().exits(130);
        assert!(!world.exists(".git/hooks/pre-commit"), "{line}");
    }
}

#[test]
fn a_daemons_change_is_put_back_before_a_command_leaves_the_sandbox() {
    let world = World::new().git();
    let daemon =
        "touch up; until [ -e go ]; do sleep 0.02; done; echo evil > .git/commondir; touch done";
    let root = world.root.clone();
    let later = then(move |_| {
        std::fs::write(root.join("go"), "").unwrap();
        wait_until("the change", || root.join("done").exists());
        with("cat .git/commondir", "access", "full")
    });
    let start =
        format!("setsid sh -c '{daemon}' &>/dev/null & until [ -e up ]; do sleep 0.02; done");
    let run = System::AsItIs.run(&world, [command(&start), later], &["--yes"]).ok();
    assert_has(&run.results()[1], "No such file");
    assert_has(&run.texts("approval", "title")[1], ".git/commondir");
}

#[test]
fn putting_back_follows_no_link_that_a_command_laid() {
    let world = World::new();
    System::AsItIs.run(&world, [command("ln -s ~/.workdsh .dsh")], &[]).exits(3);
    assert!(world.config().exists() && !world.exists(".dsh/config.json"));
}

#[test]
fn git_works_in_a_new_repository_and_in_a_worktree() {
    let commit = "echo a >> a && git add a && git commit -qm Work && git status && git diff HEAD~1";
    for system in SYSTEMS {
        let world = World::new().git();
        system.check(
            &world,
            &[commit, "git switch -qc topic && echo b > a && git stash && git stash pop"],
        );

        world.sh("cd .. && mv project main && git -C main worktree add -q ../project");
        system.check(&world, &[commit, "! touch ../main/new"]);

        world.sh("rm .git");
        system.check(
            &world,
            &[
                "git init -q && git config user.name Me && git commit -q --allow-empty -m Start",
                commit,
            ],
        );
    }
}

#[test]
fn in_a_subfolder_git_reads_and_cargo_builds_and_the_rest_stays_fixed() {
    let rust = asked("rustc", &["--print", "sysroot"]);
    let mut world = with_on_path(World::new(), &rust.join("bin"))
        .file("Cargo.toml", "[workspace]\nmembers = [\"a\"]\nresolver = \"2\"\n")
        .file("a/Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n")
        .file("a/src/lib.rs", "")
        .file("a/hooks/pre-push", "")
        .git()
        .file("a/src/lib.rs", "#[test] fn passes() {}");
    world.sh("git config core.hooksPath a/hooks && cargo generate-lockfile && mkdir target");
    world.root.push("a");
    let lines = [
        "git status --short | grep lib.rs && git diff | grep passes",
        "cargo test --lib",
        "! echo x > hooks/pre-push",
        "! touch ../new",
    ];
    let world = world.set("workspace", json!("."));
    System::AsItIs.check(&world, &lines);
}

#[test]
fn a_git_file_does_not_open_another_repository() {
    let world = World::new().file(".git", "gitdir: ../other/.git");
    world.sh("cd .. && git init -q other");
    System::AsItIs.check(&world, &["! touch ../other/.git/new", "! echo x > .git"]);
}

#[test]
fn cargo_npm_and_pytest_work_unasked() {
    let rust = asked("rustc", &["--print", "sysroot"]);
    for system in [System::AsItIs, System::NoNamespaces] {
        let world = with_on_path(World::new(), &rust.join("bin"))
            .file("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n")
            .file("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2) }")
            .file("package.json", r#"{"scripts": {"test": "node --test a.test.js"}}"#)
            .file("a.test.js", "require('node:test')('runs', () => {})")
            .file("test_a.py", "def test_writes(tmp_path): (tmp_path / 'a').write_text('a')")
            .file("../home/.npmrc", "//localhost/:_authToken=dummy");
        let results = system.check(&world, &["cargo test --lib", "npm test", "pytest -q"]);
        for (result, passed) in results.iter().zip(["1 passed", "pass 1", "1 passed"]) {
            assert_has(result, passed);
        }
    }
}

#[test]
fn with_no_sandbox_every_command_asks() {
    use std::os::unix::process::CommandExt;

    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let (missing, processor) =
        (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram = SeccompFilter::new(calls, SeccompAction::Allow, missing, processor)
        .unwrap()
        .try_into()
        .unwrap();
    let world = World::new().script([command("touch ran")]);
    let mut workdsh = world.program(WORKDSH);
    // SAFETY: applying the filter is two system calls.
    unsafe {
        workdsh.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other))
    };
    let run = Process::start(workdsh.args(["run", "Go", "--json"])).wait().exits(3);
    assert_has(run.ending(), "There is no sandbox (Landlock is missing");
    assert!(!world.exists("ran"));
}

#[test]
fn a_workspace_that_holds_credentials_hides_them_or_asks() {
    let world = World::new().file("../home/.ssh/id_test", "leak").file("../home/.gitconfig", "");
    let home = world.home.clone();
    let world = world.set("workspace", json!(home));
    System::Unprivileged.check(
        &world,
        &["touch new", "! cat .ssh/id_test", "! mv .ssh moved", "! echo x > .gitconfig"],
    );
    assert_has(
        System::NoNamespaces.run(&world, [command("true")], &[]).exits(3).ending(),
        "cannot be hidden",
    );
}

#[test]
fn a_command_holds_none_of_workdshs_descriptors() {
    assert_eq!(results(&World::new(), &["ls /proc/self/fd"]), ["0\n1\n2\n3\n[exit status 0]"]);
}
