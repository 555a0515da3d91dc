//! Tasks that outlast the model's window.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

const OVERFLOW: &str = "This model's maximum context length is exceeded.";

/// A world with the files `0` to `99`, of about 1 kB each.
fn world(window: usize) -> World {
    let world =
        World::new().set("model.contextWindow", json!(window)).set("maxRounds", json!(2000));
    (0..100).fold(world, |world, name| {
        world.file(name.to_string(), format!("file {name} {}\n", "word ".repeat(200)))
    })
}

fn reads(names: std::ops::Range<usize>) -> impl Iterator<Item = Reply> {
    names.map(|name| read(&(name % 100).to_string()))
}

/// Refuses a request of more than `bytes`, as a provider does.
fn within(bytes: usize, reply: impl Fn() -> Reply) -> impl Fn(&Request) -> Reply {
    move |request| if request.text.len() > bytes { error(400, OVERFLOW) } else { reply() }
}

#[test]
fn a_thousand_rounds_keep_the_first_demand_in_flat_memory() {
    let (early, late) = (Gate::default(), Gate::default());
    let world = world(16_000).script(reads(0..200)).script([early.before(read("0"))]);
    let world = world.script(reads(201..1000)).script([late.before(text("Done."))]);
    world.model.side.otherwise(|_| text("Some files were read."));
    let process = world.start(&["run", "Read everything, and never touch vendor/", "--json"]);
    let peaks = [(200, early), (1000, late)].map(|(round, gate)| {
        world.model.rounds.request(round);
        let peak = process.peak_memory();
        gate.open();
        peak
    });
    let run = process.wait().ok();
    assert!(peaks[1] < peaks[0] + 1024, "{peaks:?} KiB");

    let requests = world.model.rounds.requests();
    assert_has(&requests[1000].text, "Read everything, and never touch vendor/");
    assert!(requests.iter().all(|request| request.text.len() < 16_000 * 4));
    let breaks = requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count();
    assert_eq!(breaks, run.events("compacted").len());
    assert!((10..60).contains(&breaks), "{breaks} compactions");
    assert_eq!(world.query("SELECT count(*) FROM tool_calls WHERE status = 'ok'"), ["1000"]);
}

#[test]
fn the_current_task_stands_word_for_word_after_an_earlier_one() {
    let world =
        world(8000).script([text("A is done.")]).script(reads(0..30)).script([text("B is done.")]);
    world.model.side.otherwise(|_| text("The notes."));
    world.task("Task A: use tabs").ok();
    world.run(&["run", "Task B: read it all", "--continue"]).ok();
    let last = world.model.rounds.request(31);
    assert_eq!(
        last.messages()[1]["content"],
        "## My earlier requests\nTask A: use tabs\n\n## Notes on the work so far\nThe notes.\n\n## The current task\nTask B: read it all"
    );
    assert_has(last.last(), "file 29");
    assert_has(world.model.side.request(0).last(), "file 0 ");
}

#[test]
fn a_failed_or_empty_summary_loses_nothing() {
    let failures: [fn() -> Reply; 2] = [|| text(" \n"), || error(400, "No.")];
    for failure in failures {
        let world = world(8000)
            .set("model.maxRetries", json!(0))
            .script(reads(0..40))
            .script([text("Done.")]);
        world.model.side.otherwise(move |_| failure());
        let run = world.task("Read it all").exits(1);
        assert_has(run.ending(), "kept whole");
        assert!(run.events("compacted").is_empty());
        assert!(world.model.rounds.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));

        world.model.side.otherwise(|_| text("The notes."));
        assert_eq!(world.run(&["resume", "--json"]).ok().ending(), "Done.");
    }
}

#[test]
fn calls_and_their_results_stay_together_also_after_a_reload() {
    // The scripted model refuses any history that parts them. Batches of each size move the cut about.
    let batch = |size: usize| {
        calls((0..size).map(|index| ("read_file", json!({"path": (size * 7 + index).to_string()}))))
    };
    let world = world(8000).script((1..12).map(batch)).script([text("Done."), text("Still here.")]);
    world.model.side.otherwise(|_| text("The notes."));
    assert!(world.task("Read in batches").ok().events("compacted").len() > 1);
    world.run(&["run", "Are you there?", "--continue"]).ok();
    assert!(world.model.rounds.request(12).extends(&world.model.rounds.request(11)));
}

#[test]
fn a_history_of_twice_the_window_is_summarised_in_pieces_that_fit() {
    let world = world(128_000).set("models.small", json!({"contextWindow": 8000}));
    let world = world.script(reads(0..60)).script([text("Done.")]);
    world.task("Read it all").ok();
    world.model.rounds.otherwise(within(32_000, || text("Still here.")));
    world.model.side.otherwise(within(32_000, || text("The notes.")));
    assert_eq!(
        world.run(&["run", "Go on", "--continue", "--model", "small"]).ok().stdout,
        "Still here.\n"
    );
    let pieces = world.model.side.requests();
    assert!(pieces.len() > 2 && pieces.iter().all(|piece| piece.text.len() <= 32_000));
    assert_has(pieces[1].last(), "<notes>\nThe notes.");
}

#[test]
fn a_providers_overflow_error_compacts_and_goes_on() {
    let world = world(128_000);
    let round = AtomicUsize::new(0);
    world.model.rounds.otherwise(within(20_000, move || {
        match round.fetch_add(1, Ordering::Relaxed) {
            name @ 0..50 => read(&name.to_string()),
            _ => text("Done."),
        }
    }));
    world.model.side.otherwise(within(20_000, || text("The notes.")));
    let run = world.task("Read it all").ok();
    assert_eq!((run.results().len(), run.ending()), (50, "Done.".into()));
}

#[test]
fn a_task_larger_than_the_window_is_refused_before_it_is_sent() {
    let world = world(8000).file("task.md", "word ".repeat(10_000));
    assert_has(world.task("task.md").exits(1).ending(), "does not fit in the window");
    assert_eq!(world.model.rounds.count(), 0);
}

#[test]
fn text_that_takes_many_tokens_is_compacted_by_the_providers_count() {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 13_500}});
    let delta = chunk(&call_delta(0, "read_file", r#"{"path": "9"}"#));
    let dense = http(200, "", format!("{delta}data: {usage}\n\ndata: [DONE]\n\n"));
    let world = world(16_000).script(reads(0..7)).script([dense, text("Done.")]);
    world.model.side.otherwise(|_| text("Some files were read."));
    assert_eq!(world.task("Read them").ok().events("compacted").len(), 1);
    assert_lacks(world.model.rounds.request(8).text, "file 0");
    assert_has(world.model.rounds.request(8).last(), "file 9");
}
