//! The web page: its lock and its API over HTTP, and its views in Chromium (the steps are in `browser/`).

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;

use url::Url;

use crate::support::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";
/// A secrets file, whose name has a character that turns the rest around.
const REVERSING: &str = ".env.\u{202e}local";

struct Site {
    server: Process,
    address: Url,
}

struct Response {
    status: u16,
    /// In lower case.
    head: String,
    body: String,
}

impl Site {
    fn start(world: &World) -> Self {
        let server = world.start(&["web", "--port", "0"]);
        let address = Url::parse(server.printed("\n").trim_end()).unwrap();
        Self { server, address }
    }

    fn host(&self) -> String {
        format!("Host: {}", self.address.authority())
    }

    fn token(&self) -> String {
        format!("Authorization: Bearer {}", self.address.query_pairs().next().unwrap().1)
    }

    /// `request` is a method and a path.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> Response {
        let mut socket = TcpStream::connect(self.address.authority()).unwrap();
        let (headers, length) = (headers.join("\r\n"), body.len());
        let request =
            format!("{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}");
        socket.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Response {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        }
    }

    /// As the page itself asks.
    fn ask(&self, request: &str, body: Value) -> Response {
        let headers = [&self.host(), &self.token(), "Content-Type: application/json"];
        self.send(request, &headers, &if body.is_null() { String::new() } else { body.to_string() })
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let response = self.ask(&format!("GET /api/{path}"), Value::Null);
        assert_eq!(response.status, 200, "{}", response.body);
        serde_json::from_str(&response.body).unwrap()
    }

    /// The script prints a line where the test has something to do.
    fn browse(&self, world: &World, script: &str) -> Process {
        let script = format!("{REPOSITORY}/tests/browser/{script}.mjs");
        Process::start(world.program("node").args([&script, self.address.as_str()]))
    }
}

#[test]
fn only_its_own_page_with_the_token_is_let_in() {
    let world = World::new().script([text("Done.")]);
    world.task("A private task").ok();
    let site = Site::start(&world);
    let (host, token) = (&site.host()[..], &site.token()[..]);
    let other_host = &host.replace("127.0.0.1", "example.invalid");
    let origin = &format!("Origin: {}", site.address.origin().ascii_serialization());
    let (json, plain) = ("Content-Type: application/json", "Content-Type: text/plain");
    let task = json!({"text": "Do it"}).to_string();
    for (headers, status) in [
        (&[host, json][..], 401),
        (&[host, json, "Authorization: Bearer "], 401),
        (&[host, json, &token[..token.len() - 1]], 401),
        (&[other_host, token, json], 403),
        (&["Host: 127.0.0.1:1", token, json], 403),
        (&[token, json], 403),
        (&[host, token, plain, "Origin: http://example.invalid"], 403),
        (&[host, token, json, "Origin: http://127.0.0.1:1"], 403),
        (&[host, token, json, "Origin: null"], 403),
    ] {
        for request in ["GET /", "GET /api/sessions", "POST /api/submit", "OPTIONS /api/submit"] {
            let response = site.send(request, headers, &task);
            assert_eq!(response.status, status, "{request} {headers:?}");
            assert_lacks(response.body, "private");
            assert_lacks(response.head, "access-control-");
        }
    }
    assert_eq!(site.send("POST /api/submit", &[host, token, plain], &task).status, 415);
    assert_eq!(world.query("SELECT count(*) FROM sessions"), ["1"]);

    assert_has(site.send("GET /api/sessions", &[host, token, origin], "").body, "A private task");
    let page = site.send(&format!("GET /?{}", site.address.query().unwrap()), &[host], "");
    assert_eq!(page.status, 200);
    assert_has(&page.head, "content-security-policy: default-src 'none';");
    assert_has(&page.head, "referrer-policy: no-referrer");
    assert_lacks(&page.head, "cookie");
    assert_eq!(site.address.host_str(), Some("127.0.0.1"));
    assert_ne!(Site::start(&world).token(), token);
}

#[test]
fn the_dashboard_changes_nothing_and_needs_no_model() {
    let world = World::new();
    std::fs::remove_file(world.config()).unwrap();
    let site = Site::start(&world);
    for path in ["overview", "sessions", "stats", "forge", "batches", "pages"] {
        site.get(path);
        assert_eq!(site.ask(&format!("POST /api/{path}"), json!({})).status, 405);
    }
    assert_eq!(world.sh("ls -A"), "");
    let refused = site.ask("POST /api/submit", json!({"text": "Do it"}));
    assert_eq!(refused.status, 400);
    assert_has(refused.body, "DEEPSEEK_API_KEY");
}

#[test]
fn another_workspace_is_only_read_and_only_if_the_journal_knows_it() {
    let page = ".dsh/knowledge-forge/wiki/pages/note.md";
    let world = World::new().script([text("Done.")]);
    for folder in ["known", "unknown"] {
        world.write(world.folder.join(folder).join(page), "# A note");
    }
    let known = world.folder.join("known").display().to_string();
    let session = world.run(&["run", "Over there", "--json", "--workspace", &known]).ok().session();
    let site = Site::start(&world);

    assert_eq!(site.get("overview")["workspaces"], json!([world.root, known]));
    assert_eq!(site.get("sessions"), json!([]));
    assert_eq!(site.get(&format!("sessions?workspace={known}"))[0]["title"], "Over there");
    assert_eq!(site.get(&format!("pages?workspace={known}"))[0]["title"], "A note");
    assert_eq!(site.get(&format!("forge?workspace={known}"))["pending"], 1);
    for (request, reason) in [
        (format!("GET /api/pages?workspace={known}/../unknown"), "has no session in"),
        (format!("GET /api/watch?session={session}"), "belongs to"),
        (format!("POST /api/submit?workspace={known}"), "can only be read here"),
    ] {
        let refused = site.ask(&request, json!({"text": "Do it"}));
        assert_eq!(refused.status, 400);
        assert_has(refused.body, reason);
    }
}

#[test]
fn a_task_that_cannot_start_is_refused_with_the_reason() {
    let world = World::new().set("model.contextWindow", json!(8000));
    let refused =
        Site::start(&world).ask("POST /api/submit", json!({"text": "word ".repeat(9000)}));
    assert_has(refused.body, "does not fit in the window");
}

#[test]
fn a_long_session_comes_in_pages_with_no_event_lost_or_repeated() {
    let reads = (0..200).map(|n| ("read_file", json!({"path": format!("{n}.txt")})));
    let world = World::new().script([calls(reads), text("Done.")]);
    let session = world.task("Read them").ok().session();
    let site = Site::start(&world);
    let (mut numbers, mut pages) = (Vec::<String>::new(), 0);
    loop {
        let before = numbers.first().map(|seq| format!("&before={seq}")).unwrap_or_default();
        let page = site.get(&format!("events?session={session}{before}"));
        numbers.splice(
            ..0,
            page["records"].as_array().unwrap().iter().map(|it| it["seq"].to_string()),
        );
        pages += 1;
        if page["earlier"] == false {
            break;
        }
    }
    assert_eq!(pages, 3);
    assert_eq!(
        numbers,
        world.query("SELECT seq FROM events WHERE type <> 'instructions' ORDER BY seq")
    );
}

#[test]
fn a_signal_stops_the_turn_so_that_it_can_be_resumed() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let world = World::new().script([hang(), text("Done.")]);
        let site = Site::start(&world);
        assert_eq!(site.ask("POST /api/submit", json!({"text": "Do it"})).status, 200);
        world.model.rounds.request(0);
        site.server.signal(signal);
        site.server.wait().ok();
        assert_eq!(world.query("SELECT outcome FROM sessions"), ["cancelled"]);
        assert_eq!(world.run(&["resume", "--json"]).ok().ending(), "Done.");
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let world = World::new();
    let site = Site::start(&world);
    let port = site.address.port().unwrap().to_string();
    assert_has(
        world.run(&["web", "--port", &port]).exits(1).stderr,
        &format!("listen on port {port}"),
    );
}

#[test]
fn a_whole_task_with_questions_survives_reloads() {
    let (go_on, held) = mpsc::channel();
    let halves = raw(move |_, socket| {
        let first =
            chunk(&json!({"reasoning_content": "Weighing it", "content": "The **first** half"}));
        write!(socket, "{STREAM_HEAD}{first}")?;
        held.recv().ok();
        let second = chunk(&json!({"content": format!(" and the second. {MARKUP}")}));
        write!(socket, "{second}{}", last_chunk("stop"))
    });
    let file = format!("{MARKUP}.txt");
    let world =
        World::new().file(&file, "old\n").file(".env", "MODE=dev\n").file(REVERSING, "A=b\n");
    let mut other = world.settings["model"].clone();
    other["name"] = json!("other");
    let world = world.set("models.cheap", other).script([
        call(
            "update_plan",
            json!({"steps": [{"step": "Change the word", "status": "in_progress"}]}),
        ),
        read(&file),
        edit(&file, "old", "new"),
        read(".env"),
        read(REVERSING),
        halves,
        hang(),
        text("Resumed and done."),
    ]);
    let site = Site::start(&world);
    let browser = site.browse(&world, "task");
    browser.printed("the first half outlived a reload");
    assert_eq!(world.read(&file), "new\n");
    go_on.send(()).unwrap();
    browser.wait().ok();

    let requests = world.model.rounds.requests();
    assert_has(requests[4].last(), "MODE=");
    assert_has(requests[5].last(), "Leave that one alone");
    assert_eq!(requests[6].last(), "An unsent draft");
    assert_eq!(requests[7].body["model"], "other");
    assert_eq!(world.read(&file), "old\n");
}

#[test]
fn a_turn_in_another_process_is_watched_and_says_where_to_answer() {
    let gate = Gate::default();
    let reads = (0..100).map(|n| ("read_file", json!({"path": format!("{n}.txt")})));
    let world = World::new().file(".env", "MODE=dev\n").script([
        text("Done."),
        calls(reads),
        gate.before(read(".env")),
    ]);
    world.write("../second/a.txt", "");
    world.run(&["run", "In the second folder", "--workspace", "../second"]).ok();
    let site = Site::start(&world);
    let other = Site::start(&world);
    other.ask("POST /api/submit", json!({"text": "From another process"}));
    let browser = site.browse(&world, "elsewhere");
    browser.printed("watching");
    gate.open();
    browser.printed("the question is shown");
    drop(other);
    browser.printed("the other workspace is shown");
    drop(site);
    browser.wait().ok();
}

/// The forge's reply: one result for the whole batch.
fn verdict(mut result: Value) -> Reply {
    then(move |request| {
        let batch: Value = serde_json::from_str(request.last()).unwrap();
        result["events"] =
            batch["events"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect();
        text(json!({"results": [result]}).to_string())
    })
}

#[test]
fn the_dashboard_follows_batches_to_their_pages_and_errors() {
    let hostile = format!(
        "# Notes {MARKUP}\n\n<script>alert(1)</script>\n\n![logo](https://example.invalid/a.png) \
         [run](javascript:alert(1)) [data](data:text/html,x) [next](check-the-build.md)\n"
    );
    let world = World::new()
        .set("forge.maxRetries", json!(1))
        .file("check.sh", "echo checked\n")
        .file(".dsh/knowledge-forge/wiki/pages/notes.md", hostile);
    let page = |action| {
        verdict(json!({
            "action": action, "id": "check-the-build", "title": "Check the build", "summary": "Run the script.",
            "inputs": ["A build"], "steps": ["Run `sh check.sh`"], "verify": ["It says checked"],
            "cites": [{"path": "check.sh", "quote": "echo checked"}],
        }))
    };
    let nonsense = || verdict(json!({"action": "reuse", "id": "no-such-page"}));
    // The last run gives the third batch its second try, and the fourth its first.
    world.model.side.push([page("wiki"), page("skill"), nonsense(), nonsense(), nonsense()]);
    for task in
        ["Check the build", "Check the build again", "Check it a third time", "Check it at last"]
    {
        world.model.rounds.push([command("sh check.sh"), text("It passes.")]);
        world.run(&["run", task, "--yes"]).ok();
        world.run(&["run", "/knowledge-forge run"]);
    }
    world.write("check.sh", "true\n");
    Site::start(&world).browse(&world, "forge").wait().ok();
}
