//! The packaged extension, in code-server with an empty HOME, driven in Chromium by editors/vscode.mjs.
//!
//! It is one case, since a browser and an editor take long to start.

use std::os::unix::process::CommandExt;

use crate::editors::{check_story, story};
use crate::support::*;

const KEY: &str = "key-from-secret-storage";
const HOSTILE: &str = "<img src=x onerror=\"document.title='ran'\"> <b>plain</b>

![picture](URL/picture.png) [run](command:workbench.action.closeWindow) [script](javascript:alert(1))";

/// code-server's launcher leaves its children running, so the whole group is ended.
struct Group(Process);

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory, and the group's leader is a child that has not been waited for.
        unsafe { libc::kill(-(self.0.child.id() as i32), libc::SIGKILL) };
    }
}

fn code_server(world: &World) -> Group {
    let folder = world.folder.display();
    let target = if cfg!(target_arch = "aarch64") { "linux-arm64" } else { "linux-x64" };
    world.sh(&format!(
        "'{REPOSITORY}/scripts/package-vsix' '{WORKDSH}' {target} '{folder}/workdsh.vsix'"
    ));
    let settings = json!({
        "files.autoSave": "off",
        "telemetry.telemetryLevel": "off",
        "workbench.startupEditor": "none",
        "workbench.colorTheme": "Default Dark Modern",
        "workbench.secondarySideBar.defaultVisibility": "hidden",
        "chat.disableAIFeatures": true,
        "editor.minimap.enabled": false,
        "git.enabled": false,
    });
    world.write(
        world.home.join(".local/share/code-server/User/settings.json"),
        settings.to_string(),
    );
    let program = || {
        // With no marketplace, and with no `workdsh` on the PATH: the one inside must run.
        let mut command = world.program("code-server");
        // By default conda's launcher shares one folder of extensions among all users.
        command.arg("--extensions-dir").arg(world.home.join("extensions"));
        command
            .env("EXTENSIONS_GALLERY", "{}")
            .env("VSCODE_CLI", "1")
            .env("PATH", std::env::var("PATH").unwrap());
        command
    };
    Process::start(program().args(["--install-extension", &format!("{folder}/workdsh.vsix")]))
        .wait()
        .ok();
    let options = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check";
    Group(Process::start(program().args(options.split(' ')).process_group(0)))
}

#[test]
fn the_story_plays_in_the_packaged_extension() {
    let world = story()
        .set("model.apiKey", json!("${OPENAI_API_KEY}"))
        .set("models.cheap.name", json!("small"));
    let hidden = world.root.join("hidden");
    let hostile = HOSTILE.replace("URL", &world.model.url);
    let world = world
        .file("data.json", "{\"a\": 1}\n")
        .file(".env", "A=1\n")
        .file(".env.local", "B=2\n")
        .script([
            text(hostile),
            edit("data.json", "1}", "1,,}"),
            call("write_file", json!({"path": "new.txt", "content": "new\n"})),
            command("echo '# first' >> calc.py"),
            edit("calc.py", "# first", "# second"),
            read(".env"),
            then(move |_| {
                wait_until("the chat to be hidden", || hidden.exists());
                read(".env.local")
            }),
            hang(),
        ]);
    let server = code_server(&world);
    let printed = server.0.printed("Not serving HTTPS");
    let url = printed.split_whitespace().find(|word| word.starts_with("http://127.0.0.1")).unwrap();

    let mut browser = world.program("node");
    browser.args([&format!("{REPOSITORY}/tests/editors/vscode.mjs"), url, KEY]);
    browser.envs(std::env::var("SCREENSHOTS").map(|folder| ("SCREENSHOTS", folder)));
    // Each step has its own deadline.
    let played = browser.output().unwrap();
    assert!(played.status.success(), "{}", String::from_utf8_lossy(&played.stderr));

    check_story(&world);
    let requests = world.model.rounds.requests();
    assert_has(&requests[0].headers, KEY);
    assert_eq!(requests[8].body["model"], "small");
    assert_has(requests[9].last(), "Selected lines 1-1");
    assert_has(requests[10].last(), "Property expected");
    assert!(world.model.other.requests().iter().all(|request| !request.path.contains("picture")));
}
