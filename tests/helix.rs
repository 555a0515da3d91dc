//! A day's work in real, stock Helix.

use crate::lsp_knowledge::learned;
use crate::support::*;

struct Helix<'a>(Terminal<'a>);

impl Helix<'_> {
    fn insert(&self, key: &str, text: &str) {
        self.0.press(&[key]);
        self.0.write(text);
        self.0.shows(text);
        self.0.press(&["Escape"]);
        self.0.shows(" NOR ");
    }

    fn act(&self, title: &str) {
        let entry = format!(" WorkDSH: {title}");
        self.0.press(&["Space", "a"]);
        let screen = self.0.shows(&entry);
        let above = screen.lines().take_while(|line| !line.contains(&entry));
        let rows = above.filter(|line| line.contains(" WorkDSH: ")).count();
        self.0.press(&[vec!["Down"; rows], vec!["Enter"]].concat());
        self.lacks(&entry);
    }

    fn command(&self, command: &str) {
        self.0.enter(&format!(":lsp-workspace-command workdsh.{command}"));
    }

    fn lacks(&self, text: &str) {
        wait_until(&format!("{text} to go"), || !self.0.screen().contains(text));
    }
}

#[test]
fn the_whole_story_works_in_stock_helix() {
    let searching = Gate::default();
    let world =
        learned().file("NOTES.md", "add is broken\n").git().file("../report.txt", "2 + 3 gave -1");
    let world = world.set("forge.enabled", json!(false)).script([
        searching.before(call("search_files", json!({"content": "def add"}))),
        read("../report.txt"),
        read("calc.py"),
        edit("calc.py", "a - b", "a + b"),
        edit("NOTES.md", "broken", "mended"),
        command("python3 -m unittest"),
        text("The tests pass now."),
        hang(),
        text("Ready when you are."),
        text("It **adds** two numbers.\n\nThat is all."),
    ]);
    world.run(&["setup", "helix", "--yes", "--keys"]).ok();
    let helix = Helix(Terminal::open(&world, "hx calc.py"));
    let screen = &helix.0;
    screen.shows("return a - b");

    // Hover, which also tells that the server is up.
    screen.enter(":goto 6");
    wait_until("the hover", || {
        let is_shown = screen.screen().contains("Never round a product");
        screen.press(if is_shown { &["g", "g"] } else { &["Space", "k"] });
        is_shown
    });

    // A task from a comment that is not saved, with a question and a wait for the save.
    helix.insert("O", "# AI: fix the failing test");
    helix.act("Do this: fix the failing test");
    screen.shows("Thinking");
    searching.open();
    screen.shows("Allow or deny with a code action");
    helix.act("Allow once");
    assert_has(screen.shows("Save to continue"), "return a + b");
    assert_has(world.read("calc.py"), "a - b");
    assert_eq!(world.read("NOTES.md"), "add is mended\n");
    screen.enter(":wa");
    screen.shows("WorkDSH: The tests pass now.");
    assert_has(world.model.rounds.request(2).last(), "gave -1");
    assert_has(world.model.rounds.request(6).last(), "OK");
    assert_has(
        world.read("calc.py"),
        "# AI: fix the failing test\ndef add(a, b):\n    return a + b\n",
    );

    // Review and undo.
    screen.press(&["Space", "i", "r"]);
    assert_has(screen.shows("+    return a + b"), "+add is mended");
    screen.enter(":q");
    helix.lacks("+add is mended");
    screen.press(&["Space", "i", "u"]);
    screen.shows("Took back the edits");
    assert_has(screen.shows("return a - b"), "# AI: fix the failing test");
    assert_eq!(world.read("NOTES.md"), "add is broken\n");

    // A task in the user's own words, cancelled and resumed.
    screen.press(&["g", "g", "j", "x", "x", "Space", "i", "t"]);
    screen.enter("Think it over");
    assert_eq!(
        world.model.rounds.request(7).last(),
        "Think it over\n\nFile: calc.py\nSelected lines 2-3:\n```\ndef add(a, b):\n    return a - b\n```"
    );
    screen.shows("Thinking");
    helix.command("cancel");
    screen.shows("WorkDSH: Cancelled");
    helix.act("Resume");
    screen.shows("Ready when you are.");

    // Chat. The cursor stays where the next message goes.
    screen.press(&["Space", "i", "c"]);
    screen.shows("<!-- Write below");
    helix.insert("i", "What should add do?");
    helix.act("Send");
    screen.shows("That is all.");
    helix.insert("i", "Thanks");
    screen.enter(":w");
    // Helix moves a file aside while it saves.
    let chat = wait_for("the save", || {
        Some(world.sh("cat .dsh/chats/*.md || true")).filter(|chat| chat.contains("Thanks"))
    });
    assert_has(
        chat,
        "\n\nIt **adds** two numbers.\n\nThat is all.\n\n<!-- Write below, then pick the code action Send. -->\nThanks\n",
    );

    // Knowledge search, as a document and in the symbol picker.
    helix.command("search \"invoices\"");
    screen.shows("## Products are exact");
    screen.enter(":q");
    helix.lacks("## Products are exact");
    screen.press(&["Space", "S"]);
    screen.write("invoices");
    screen.shows("Wiki: Products are exact");
    screen.press(&["Enter"]);
    helix.lacks("Wiki: Products are exact");
    screen.shows("Invoices depend on it.");
}
