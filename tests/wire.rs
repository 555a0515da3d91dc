//! The way to the model: streams as servers really send them, failures, and histories that providers accept.

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use crate::support::*;

/// Sends these bytes as a stream and hangs up.
fn stream(body: String) -> Reply {
    raw(move |_, socket| {
        socket.write_all(STREAM_HEAD.as_bytes())?;
        body.bytes().try_for_each(|byte| socket.write_all(&[byte]))?;
        Err(io::ErrorKind::ConnectionAborted.into())
    })
}

/// Sends `first`, then `beats` comments at a tenth of a second each, then `last`, and stays open.
fn heartbeats(first: String, beats: usize, last: String) -> Reply {
    raw(move |_, socket| {
        socket.write_all(format!("{STREAM_HEAD}{first}").as_bytes())?;
        socket.set_read_timeout(Some(Duration::from_millis(100)))?;
        for _ in 0..beats {
            socket.write_all(b": keep-alive\n\n")?;
            socket.read_exact(&mut [0]).ok();
        }
        socket.write_all(last.as_bytes())?;
        socket.set_read_timeout(None)?;
        socket.read_exact(&mut [0])
    })
}

fn reasoned_read(path: &str) -> Reply {
    let call = call_delta(0, "read_file", &json!({"path": path}).to_string());
    deltas(
        [json!({"reasoning_content": "Look "}), json!({"reasoning_content": "first."}), call],
        "tool_calls",
    )
}

fn reasoning(request: &Request) -> Vec<Option<&str>> {
    let replies = request.messages().iter().filter(|message| message["role"] == "assistant");
    replies.map(|reply| reply["reasoning_content"].as_str()).collect()
}

#[test]
fn deepseek_gets_all_reasoning_back_after_a_restart_and_another_provider_none() {
    let world = World::new().file("a", "1").file("b", "2");
    let other = world.settings["model"].clone();
    let world = world.set("models.other", other).set("model.provider", json!("deepseek"));
    let world =
        world.script([reasoned_read("a"), read("b"), text("One."), text("Two."), text("Three.")]);
    world.task("Read").ok();
    world.run(&["run", "More", "--continue"]).ok();
    world.run(&["run", "More", "--continue", "--model", "other"]).ok();

    let requests = world.model.rounds.requests();
    assert_eq!(reasoning(&requests[3]), [Some("Look first."), Some(""), Some("")]);
    assert_eq!(reasoning(&requests[4]), [None; 4]);
    for pair in requests[..4].windows(2) {
        assert!(pair[1].text.starts_with(pair[0].text.trim_end_matches("]}")));
    }
}

#[test]
fn a_refusal_that_names_a_field_is_learned_from() {
    let world = World::new().file("a", "1").file("b", "2").script([
        error(400, "Function tools with reasoning_effort are not supported"),
        reasoned_read("a"),
        error(400, "The reasoning_content in the thinking mode must be passed back to the API."),
        read("b"),
        text("Done."),
    ]);
    world.task("Read").ok();
    let last = world.model.rounds.request(4);
    assert_eq!(last.body["reasoning_effort"], "none");
    assert_eq!(reasoning(&last), [Some("Look first."), Some("")]);
}

#[test]
fn calls_with_one_index_or_no_id_stay_apart() {
    let reading = |path: &str| call_delta(0, "read_file", &json!({"path": path}).to_string());
    let mut nameless = reading("c");
    nameless["tool_calls"][0].as_object_mut().unwrap().remove("id");
    let world = World::new().file("a", "alpha").file("b", "beta").file("c", "gamma");
    let world = world.script([
        deltas([reading("a"), reading("b")], "stop"),
        deltas([nameless], "stop"),
        text("Done."),
    ]);
    let run = world.task("Read").ok();
    for (result, word) in run.results().iter().zip(["alpha", "beta", "gamma"]) {
        assert_has(result, word);
    }
    let last = world.model.rounds.request(2);
    assert_has(last.messages().last().unwrap()["tool_call_id"].as_str().unwrap(), "call_");
}

#[test]
fn comments_and_single_bytes_leave_the_text_whole() {
    let words = ["你好，", "世界😀"]
        .map(|word| chunk(&json!({"content": word})))
        .join("\n: keep-alive\r\n\r\n");
    let run = World::new()
        .script([stream(format!(": keep-alive\n\n{words}{}", last_chunk("stop")))])
        .task("Hi")
        .ok();
    assert_eq!((run.ending(), run.events("retrying").len()), ("你好，世界😀".into(), 0));
}

#[test]
fn retry_after_is_shown_and_obeyed() {
    let run =
        World::new().script([http(429, "Retry-After: 2\r\n", ""), text("Done.")]).task("Hi").ok();
    let (retrying, reply) = (&run.events("retrying")[0], &run.events("reply")[0]);
    assert_eq!(retrying["seconds"], 2.0);
    assert!(reply["at"].as_i64().unwrap() - retrying["at"].as_i64().unwrap() >= 2000);
}

#[test]
fn a_wait_and_a_stalled_stream_can_be_cancelled() {
    for (reply, event) in [(http(429, "Retry-After: 200\r\n", ""), "retrying"), (hang(), "text")] {
        let world = World::new().script([reply]);
        let workdsh = world.start(&["run", "Hi", "--json"]);
        workdsh.event(event);
        workdsh.signal(libc::SIGINT);
        workdsh.wait().exits(130);
    }
}

#[test]
fn what_cannot_pass_fails_at_once_with_its_cause_and_next_step() {
    let quota = json!({"error": {"message": "Daily limit reached"}}).to_string();
    for (reply, words) in [
        (http(429, "Retry-After: 259200\r\n", quota), ["Daily limit reached", "4320 minutes"]),
        (error(401, &format!("Wrong key {API_KEY}")), ["rejected the API key", "OPENAI_API_KEY"]),
        (error(402, "Insufficient Balance"), ["balance is used up", "Add credit"]),
        (
            error(404, "model 'scripted' not found"),
            ["does not know the model `scripted`", "model.name"],
        ),
        (http(200, "Content-Type: text/html\r\n", "<html>"), ["web page", "model.baseUrl"]),
    ] {
        let world = World::new().script([reply]);
        let run = world.task("Hi").exits(1);
        words.iter().for_each(|words| assert_has(run.ending(), words));
        assert_lacks(run.stdout + &run.stderr, API_KEY);
        assert_eq!(world.model.rounds.count(), 1);
    }
}

#[test]
fn a_local_server_that_is_not_running_is_named() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run = World::new()
        .set("model.baseUrl", json!(format!("http://{address}/v1")))
        .task("Hi")
        .exits(1);
    assert_has(run.ending(), &format!("Cannot connect to http://{address}/v1"));
    assert_eq!(run.events("retrying").len(), 0);
}

#[test]
fn passing_failures_are_retried_and_a_half_received_call_never_runs() {
    let unfinished = chunk(&call_delta(0, "write_file", r#"{"path": "a", "content": "x"}"#));
    let hang_up = raw(|_, _| Err(io::ErrorKind::ConnectionAborted.into()));
    for failure in [error(503, "Busy"), stream(unfinished), text(" "), hang_up] {
        let world = World::new().script([failure, text("Done.")]);
        let run = world.task("Hi").ok();
        assert_eq!((run.ending(), run.events("retrying").len()), ("Done.".into(), 1));
        assert!(!world.exists("a"));
    }
}

#[test]
fn retries_come_to_an_end() {
    let world = World::new().set("model.maxRetries", json!(1));
    world.model.rounds.otherwise(|_| error(500, "Broken"));
    assert_has(world.task("Hi").exits(1).ending(), "(HTTP 500: Broken). Gave up after 2 tries.");
}

#[test]
fn heartbeats_count_only_before_the_first_word() {
    let word = || chunk(&json!({"content": "Word"}));
    let world = World::new().set("model.stallTimeout", json!(2)).script([
        hang(),
        heartbeats(word(), usize::MAX, String::new()),
        heartbeats(String::new(), 30, word() + &last_chunk("stop")),
    ]);
    let run = world.task("Hi").ok();
    let stalls = run
        .texts("retrying", "reason")
        .into_iter()
        .filter(|reason| reason.contains("no progress for 2 s"));
    assert_eq!((run.ending(), stalls.count()), ("Word".into(), 2));
}

#[test]
fn a_local_model_is_never_reached_through_a_proxy() {
    let proxy = Model::start();
    let world = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"]
        .iter()
        .fold(World::new(), |world, name| world.env(name, &proxy.url));
    world.script([text("Done.")]).task("Hi").ok();
    assert_eq!(proxy.rounds.count() + proxy.other.count(), 0);
}

#[test]
fn a_redirect_takes_no_request_to_another_server() {
    let elsewhere = Model::start();
    let world = World::new().script([http(
        307,
        &format!("Location: {}/chat/completions\r\n", elsewhere.url),
        "",
    )]);
    assert_has(world.task("Hi").exits(1).ending(), "model.baseUrl");
    assert_eq!(elsewhere.rounds.count(), 0);
}

#[test]
fn rounds_share_one_connection() {
    let (seen, ports) = std::sync::mpsc::channel();
    let world = World::new();
    world.model.rounds.push((0..20).map(|round| {
        let seen = seen.clone();
        raw(move |_, socket| {
            seen.send(socket.peer_addr()?.port()).unwrap();
            let call = call_delta(0, "read_file", &json!({"path": round.to_string()}).to_string());
            let body = chunk(&call) + &last_chunk("tool_calls");
            let head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
            socket.write_all(format!("{head}{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).as_bytes())
        })
    }));
    world.script([text("Done.")]).task("Hi").ok();
    // A request may start a moment before the last connection is handed back.
    assert!(ports.try_iter().collect::<std::collections::HashSet<_>>().len() <= 3);
}

#[test]
fn with_ollama_the_window_is_the_one_that_the_server_uses() {
    let running = |models: Value| http(200, "", json!({"models": models}).to_string());
    let world =
        World::new().file("long", "word\n".repeat(20_000)).set("model.provider", json!("ollama"));
    let world =
        world.set("model.contextWindow", json!(100_000)).script([read("long"), text("Done.")]);
    let loaded = json!([{"name": "other", "context_length": 512}, {"name": "scripted:latest", "context_length": 8192}]);
    world.model.other.push([running(json!([])), http(200, "", "{}"), running(loaded)]);

    let length = world.task("Read").ok().results()[0].len();
    assert!((4096..8192).contains(&length), "a quarter of the window is not {length} bytes");
    let paths: Vec<_> =
        world.model.other.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/api/ps", "/api/generate", "/api/ps"]);
}
