use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::*;

/// A page for each event, named after its task. A second distilling of a turn would be refused, or leave its mark.
fn page_for_each(request: &Request) -> Reply {
    let events = shown(request)["events"].as_array().unwrap().clone();
    let page = |event: &Value| {
        with(wiki(event["user"].as_str().unwrap(), "A fact."), json!({"events": [event["id"]]}))
    };
    text(json!({"results": events.iter().map(page).collect::<Vec<_>>()}).to_string())
}

#[test]
fn a_killed_batch_is_reclaimed_at_once_and_those_behind_it_run() {
    let world = world();
    world.task("first").ok();
    world.task("second").ok();
    world.model.side.push([hang()]);
    world.model.side.otherwise(page_for_each);
    let process = world.start(&["forge", "run"]);
    world.model.side.request(0);
    assert_eq!(world.queue(), "pending 1, running 1");
    drop(process);
    assert_eq!(world.queue(), "pending 2");
    world.distil([]).ok();
    assert_eq!(
        (world.queue(), world.sh(&format!("ls -A {PAGES}"))),
        ("completed 2".into(), "first.md\nsecond.md\n".into())
    );
    assert_eq!(world.rows("SELECT sum(failures) FROM batches"), ["0"]);
}

#[test]
fn a_plan_that_could_not_be_written_is_finished_without_the_model() {
    let world = world().file(PAGES, "in the way");
    world.learn("true", wiki("kept", "Kept."));
    assert_has(world.forge_status()["lastError"].as_str().unwrap(), "Cannot write");
    world.sh(&format!("rm {PAGES}"));
    world.distil([]).ok();
    assert_eq!((world.found("kept"), world.model.side.count()), (vec!["kept".into()], 1));
}

#[test]
fn eight_processes_distil_each_batch_once() {
    let world = world();
    world.model.side.otherwise(page_for_each);
    let all = |arguments: &dyn Fn(usize) -> [String; 2]| {
        let processes: Vec<_> =
            (0..8).map(|n| world.start(&arguments(n).each_ref().map(String::as_str))).collect();
        processes.into_iter().for_each(|process| drop(process.wait().ok()));
    };
    all(&|n| ["run".into(), format!("task-{n}")]);
    all(&|_| ["forge".into(), "run".into()]);
    assert_eq!(
        (world.queue(), world.model.side.count(), &world.forge_status()["wiki"]),
        ("completed 8".into(), 8, &json!(8))
    );
}

#[test]
fn a_hung_holder_loses_its_batch_when_the_lease_ends_and_writes_nothing_later() {
    let (world, gate) = (world(), Gate::default());
    world.task("One").ok();
    world.model.side.push([gate.before(verdict(wiki("late", "Late.")))]);
    let hung = world.start(&["forge", "run"]);
    world.model.side.request(0);
    world.rows("UPDATE batches SET due = due - 30 * 60000");
    world.distil([verdict(wiki("timely", "Timely."))]).ok();
    gate.open();
    hung.wait();
    assert_eq!(
        (world.queue(), world.sh(&format!("ls {PAGES}"))),
        ("completed 1".into(), "timely.md\n".into())
    );
}

#[test]
fn run_prints_its_answer_first_and_what_it_abandons_has_not_failed() {
    let world = world();
    world.model.side.push([hang()]);
    let process = world.start(&["run", "Remember: this"]);
    process.printed("Done.");
    world.model.side.request(0);
    process.signal(libc::SIGINT);
    process.wait();
    assert_eq!(
        (world.queue(), world.rows("SELECT failures FROM batches")),
        ("pending 1".into(), vec!["0".into()])
    );
    world.model.side.push([verdict(wiki("this", "This."))]);
    world.task("Anything").ok();
    assert!(world.exists(page_path("this")));
}

#[test]
fn fifty_kills_neither_lose_nor_double_a_page() {
    const TURNS: usize = 240;
    let world = world().set("forge", json!({"turnThreshold": 3, "dailyTokenLimit": 10_000_000}));
    world.task("turn-0").ok();
    world.rows(&format!(
        "WITH RECURSIVE n(n) AS (SELECT 1 UNION SELECT n + 1 FROM n WHERE n < {TURNS} - 1)
         INSERT INTO turns SELECT n, owner, session, at, 0, NULL, json_set(data, '$.id', 'e' || n, '$.user', 'turn-' || n)
         FROM turns, n"
    ));
    let (sender, requests) = mpsc::channel();
    world.model.side.otherwise(move |request| {
        sender.send(Instant::now()).unwrap();
        page_for_each(request)
    });
    // The kills are spread over the time from one request to the next, which holds every step.
    let process = world.start(&["forge", "run"]);
    let times: Vec<_> = requests.iter().take(4).collect();
    let round = times.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap();
    drop(process);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..50 {
        requests.try_iter().count();
        let mut process = world.start(&["forge", "run"]);
        while requests.recv_timeout(Duration::from_millis(50)).is_err()
            && process.child.try_wait().unwrap().is_none()
        {}
        std::thread::sleep(round.mul_f64(random.f64()));
    }
    world.distil([]).ok();

    assert_eq!(world.queue(), format!("completed {TURNS}"));
    let mut expected: Vec<_> = (0..TURNS).map(|n| format!("turn-{n}.md")).collect();
    expected.sort();
    assert_eq!(Vec::from_iter(world.sh(&format!("LC_ALL=C ls {PAGES}")).lines()), expected);
    assert_eq!(
        world.read(".dsh/knowledge-forge/wiki/index.md").matches("(pages/turn-").count(),
        TURNS
    );
    // Each page was written by one result, which found no file in its place.
    let written = "SELECT count(*) FROM batches, json_each(receipt) WHERE value ->> '$.writes[0].before' IS NULL
                   AND value -> '$.notes' = '[]' AND failures = 0";
    assert_eq!(world.rows(written), [TURNS.to_string()]);
}
