//! Knowledge on the code: hover, symbols, search and stale citations.

use crate::support::*;

pub const PAGE: &str = ".dsh/knowledge-forge/wiki/pages/products.md";

/// The calculator, with a page that cites `multiply`.
pub fn learned() -> World {
    let page = "---\ntitle: Products are exact\nsummary: Never round a product. ![x](x.png)\ncites:\n  - path: calc.py\n    \
                quote: \"def multiply(a, b): return a * b\"\n---\nInvoices depend on it.\n";
    World::new().fixture("calculator").file(PAGE, page)
}

fn hover(editor: &Editor, name: &str, line: u32) -> Option<String> {
    let params = json!({"textDocument": {"uri": editor.uri(name)}, "position": {"line": line, "character": 4}});
    editor.request("textDocument/hover", params)["contents"]["value"].as_str().map(String::from)
}

#[test]
fn cited_lines_show_their_page_and_open_it() {
    let world = learned();
    let editor = Editor::plain(&world);
    editor.open_with(
        "calc.py",
        &format!("# moved\r\n{}", world.read("calc.py").replace('\n', "\r\n")),
    );
    let shown = wait_for("the hover", || hover(&editor, "calc.py", 5));
    assert_eq!(
        shown,
        format!(
            "**[Products are exact](<{}>)**\n\nNever round a product. !\\[x\\](x.png)",
            editor.uri(PAGE)
        )
    );
    let lines: Vec<_> = (0..9).filter(|line| hover(&editor, "calc.py", *line).is_some()).collect();
    assert_eq!(lines, [5, 6]);
    editor.pick("calc.py", range(6, 0, 6, 0), "Open the page: Products are exact");
    assert_eq!(editor.document("Invoices").0, editor.uri(PAGE));
    assert_eq!(world.model.rounds.count() + world.model.side.count(), 0);
}

#[test]
fn symbols_and_the_search_command_find_pages_by_their_text() {
    let world = learned();
    (0..20).for_each(|number| {
        world.write(PAGE.replace("products", &format!("p{number}")), "# Filler\n\nCommon words.")
    });
    let editor = Editor::plain(&world);
    let symbols = |query: &str| {
        editor.request("workspace/symbol", json!({"query": query})).as_array().unwrap().clone()
    };
    let found = symbols("invoices");
    assert_eq!(
        (&found[0]["name"], &found[0]["location"]["uri"]),
        (&json!("Wiki: Products are exact"), &json!(editor.uri(PAGE)))
    );
    assert_eq!(
        [symbols("").len(), symbols("common").len(), symbols("parse_header").len()],
        [0, 5, 0]
    );

    assert_eq!(editor.command("search", json!({"query": "invoices"}))[0]["uri"], editor.uri(PAGE));
    assert_eq!(editor.command("search", json!({})).as_array().unwrap().len(), 21);
    assert!(editor.sent("window/showDocument").is_empty());
    editor.command("search", "invoices");
    assert_has(editor.document("Products are exact").1, PAGE);
    assert_eq!(editor.command("forge.status", json!({}))["wiki"], 21);
}

#[test]
fn a_stale_citation_is_a_diagnostic_with_two_ways_out() {
    let world = learned().script([text("Updated.")]);
    let editor = Editor::plain(&world);
    editor.open(PAGE);
    editor.open_with("calc.py", "def multiply(a, b):\n    return round(a * b)\n");
    editor.save("calc.py");
    let mark = editor.diagnostics(PAGE, 1).remove(0);
    assert_eq!(mark["range"]["start"]["line"], 4);
    assert_has(mark["message"].as_str().unwrap(), "calc.py no longer says");

    editor.act(PAGE, "Update this page with the agent");
    assert_has(world.model.rounds.request(0).last(), PAGE);
    editor.act(PAGE, "Forget this page");
    assert!(!world.exists(PAGE));
}

#[test]
fn the_forge_runs_from_a_command() {
    let world = World::new().fixture("calculator").script([read("calc.py"), text("It subtracts.")]);
    world.model.side.push([then(|request| {
        let event = serde_json::from_str::<Value>(request.last()).unwrap()["events"][0]["id"].take();
        let cites = json!([{"path": "calc.py", "quote": "return a - b"}]);
        let page = json!({"events": [event], "action": "wiki", "id": "add", "title": "Add", "summary": "It is wrong.", "cites": cites});
        text(json!({"results": [page]}).to_string())
    })]);
    let editor = Editor::plain(&world);
    editor.open("calc.py");
    editor.act("calc.py", "Explain");
    editor.message("It subtracts.");
    editor.command("forge.run", ());
    editor.message("Pages: 1");
    assert_has(wait_for("the hover", || hover(&editor, "calc.py", 1)), "It is wrong.");
    assert_eq!(editor.command("forge.retry", ()), json!({"turns": 0}));
}
