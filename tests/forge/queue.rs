use super::*;

#[test]
fn a_session_is_due_at_five_turns_and_shares_no_request() {
    let world = world();
    world.model.side.otherwise(|_| discard());
    world.task("Other").ok();
    world.task("1").ok();
    for task in ["2", "3", "4", "5"] {
        assert_eq!(world.model.side.count(), 0);
        world.run(&["run", task, "--continue"]).ok();
    }
    assert_eq!(
        each(&shown(&world.model.side.request(0))["events"], "user"),
        ["1", "2", "3", "4", "5"]
    );
    assert_eq!(
        (world.queue(), world.rows("SELECT trigger FROM batches")),
        ("pending 1, completed 5".into(), vec!["threshold".into()])
    );
}

#[test]
fn an_old_turn_is_distilled_beside_a_later_task_when_its_time_comes() {
    let world = world();
    world.task("Old").ok();
    world.rows("UPDATE turns SET at = unixepoch('subsec') * 1000 - 3600000 + 1000");
    world.model.side.push([discard()]);
    world.model.rounds.push([hang()]);
    let _task = world.start(&["run", "New"]);
    wait_until("the batch", || world.queue() == "completed 1");
    assert_eq!(world.rows("SELECT trigger FROM batches"), ["age"]);
}

#[test]
fn failures_wait_longer_each_time_and_the_fourth_is_a_dead_letter() {
    let world = world();
    world.task("One").ok();
    for wait in ["30000", "120000", "600000"] {
        world.distil([error(503, "overloaded")]).exits(1);
        assert_eq!(
            (world.queue(), world.rows("SELECT due - updated FROM batches")),
            ("waiting 1".into(), vec![wait.into()])
        );
    }
    world.distil([text("{}")]).exits(1);
    world.distil([]).ok();
    assert_eq!(world.query("SELECT type FROM events WHERE type = 'notice'"), ["notice"]);
    assert_eq!((world.queue(), world.model.side.count()), ("deadLetter 1".into(), 4));
    assert_has(world.run(&["forge", "doctor"]).exits(1).stdout, "missing field `results`");

    assert_eq!(world.run(&["forge", "retry", "--json"]).ok().json()["queued"], 1);
    assert_eq!((world.queue(), world.model.side.count()), ("pending 1".into(), 4));
    world.distil([discard()]).ok();
    assert_eq!(world.queue(), "completed 1");
}

#[test]
fn calls_stop_at_the_daily_limit_and_nothing_is_dropped() {
    let world = world().set("forge.dailyTokenLimit", json!(1500));
    world.task("One").ok();
    world.rows(
        "WITH RECURSIVE n(n) AS (SELECT 1 UNION SELECT n + 1 FROM n WHERE n < 99)
         INSERT INTO turns SELECT n, owner, session, at, 0, NULL, json_set(data, '$.id', 'e' || n) FROM turns, n",
    );
    world.model.side.otherwise(|_| discard());
    let report = world.distil([]).exits(3).stdout;
    let (status, calls) = (world.forge_status(), world.model.side.count());
    assert!((1..10).contains(&calls), "{calls}");
    assert_eq!(world.queue(), format!("waiting {}, completed {}", 100 - 5 * calls, 5 * calls));
    assert_eq!(
        (&status["tokensToday"], &status["dailyTokenLimit"]),
        (&json!(110 * calls), &json!(1500))
    );
    assert_has(report, "The daily limit is reached");
    for (n, request) in world.model.side.requests().iter().enumerate() {
        let most = request.body.get("max_completion_tokens").unwrap_or(&request.body["max_tokens"]);
        assert!(110 * n + request.text.len() / 4 + most.as_u64().unwrap() as usize <= 1500);
    }

    world.task("Two").ok();
    assert_eq!(world.model.side.count(), calls);
    world.rows("UPDATE spending SET day = '2000-01-01'");
    world.distil([]);
    assert!(world.model.side.count() > calls);
    let world = world.set("forge.dailyTokenLimit", json!(100_000));
    world.distil([]).ok();
    assert_eq!(world.queue(), "completed 101");
}

#[test]
fn failed_calls_count_against_the_limit() {
    let world = world().set("forge", json!({"dailyTokenLimit": 2000, "maxRetries": 100}));
    world.task("One").ok();
    world.model.side.otherwise(|_| error(500, "down"));
    for _ in 0..5 {
        world.distil([]);
    }
    assert_eq!((world.model.side.count(), &world.forge_status()["atLimit"]), (2, &json!(true)));
}

#[test]
fn the_forge_has_its_own_model_and_keeps_within_its_window() {
    let cheap = json!({"name": "small", "contextWindow": 4096});
    let world = world().set("models.cheap", cheap).set("forge.model", json!("cheap"));
    world.model.side.otherwise(|_| discard());
    world.task(&"long ".repeat(3000)).ok();
    world.run(&["run", &"more ".repeat(3000), "--continue"]).ok();
    world.distil([]).ok();
    assert_eq!((world.queue(), world.model.side.count()), ("completed 2".into(), 2));
    assert!(
        world
            .model
            .side
            .requests()
            .iter()
            .all(|request| request.body["model"] == "small" && request.text.len() < 3 * 3072)
    );
    assert_has(
        world.set("forge.model", json!("typo")).run(&["forge", "doctor"]).exits(1).stdout,
        "`forge.model`",
    );
}

#[test]
fn finished_batches_expire_and_pages_do_not() {
    let world = world();
    world.learn("true", wiki("kept", "Kept."));
    world.rows("UPDATE batches SET updated = updated - 89 * 86400000");
    world.distil([]).ok();
    assert_eq!(world.queue(), "completed 1");
    world.rows("UPDATE batches SET updated = updated - 2 * 86400000");
    world.distil([]).ok();
    assert_eq!((world.queue(), world.found("kept")), (String::new(), vec!["kept".into()]));
}

#[test]
fn a_database_that_came_with_a_clone_neither_runs_nor_lies() {
    let world = world().file(page_path("real"), "# Real\nOn caching.");
    world.task("Planted").ok();
    world.found("cache");
    world.rows("UPDATE turns SET urgent = 1");
    world.rows("UPDATE words SET body = 'lie'");
    world.sh("cp -Rp . ../clone");
    let run =
        |arguments: &[&str]| world.run(&[arguments, &["--workspace", "../clone"]].concat()).ok();
    assert_eq!(run(&["forge", "status", "--json"]).json()["pending"], 0);
    run(&["forge", "run"]);
    assert_eq!(run(&["search", "lie", "--json"]).json(), json!([]));
    assert_eq!(each(&run(&["search", "cache", "--json"]).json(), "id"), ["real"]);
    run(&["run", "Hello"]);
    assert_eq!(world.model.side.count(), 0);
}

#[test]
fn a_project_that_is_renamed_keeps_its_queue() {
    let world = world();
    world.task("Before the move").ok();
    world.model.side.push([verdict(wiki("kept", "Kept."))]);
    world.sh("mkdir ../renamed; mv .dsh ../renamed");
    let status = world.run(&["forge", "run", "--json", "--workspace", "../renamed"]).ok().json();
    assert_eq!((&status["completed"], &status["wiki"]), (&json!(1), &json!(1)));
}

#[test]
fn another_user_of_the_folder_does_not_distil_my_turns() {
    let world = world();
    world.task("Mine").ok();
    world.sh("mkdir -p ../other/.workdsh; cp ~/.workdsh/config.json ../other/.workdsh; HOME=$PWD/../other workdsh forge run || true");
    assert_eq!((world.queue(), world.model.side.count()), ("pending 1".into(), 0));
}

#[test]
fn impossible_settings_are_named() {
    for (key, value) in [
        ("turnThreshold", json!(0)),
        ("maxAgeMinutes", json!(-1)),
        ("processingLeaseMinutes", json!(0)),
        ("treshold", json!(1)),
    ] {
        assert_has(world().set(&format!("forge.{key}"), value).task("Hello").exits(2).stderr, key);
    }
}
