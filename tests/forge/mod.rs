//! The forge: finished turns become pages and skills.

mod capture;
mod crashes;
mod queue;
mod story;
mod validation;

use crate::support::*;

pub const PAGES: &str = ".dsh/knowledge-forge/wiki/pages";
pub const DATABASE: &str = ".dsh/knowledge-forge/knowledge-forge.sqlite";

pub fn page_path(id: &str) -> String {
    format!("{PAGES}/{id}.md")
}

/// A world in which the agent answers every task at once, unless it has a script.
pub fn world() -> World {
    let world = World::new();
    world.model.rounds.otherwise(|_| text("Done."));
    world
}

/// What a request showed the forge's model.
fn shown(request: &Request) -> Value {
    serde_json::from_str(request.last()).unwrap()
}

fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

fn results(decide: impl FnOnce(Vec<String>) -> Value + Send + 'static) -> Reply {
    then(|request| {
        text(json!({"results": decide(each(&shown(request)["events"], "id"))}).to_string())
    })
}

/// One result for all the events.
fn verdict(result: Value) -> Reply {
    results(|events| json!([with(result, json!({"events": events}))]))
}

fn with(mut result: Value, more: Value) -> Value {
    result.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    result
}

fn discard() -> Reply {
    verdict(json!({"action": "discard"}))
}

fn wiki(id: &str, summary: &str) -> Value {
    json!({"action": "wiki", "id": id, "title": format!("About {id}"), "summary": summary})
}

fn skill(id: &str) -> Value {
    let procedure = json!({"action": "skill", "inputs": ["The name"], "steps": ["Edit it", "Check it"], "verify": ["It exits with 0"]});
    with(wiki(id, "How to do it: with care."), procedure)
}

impl World {
    pub fn forge_status(&self) -> Value {
        self.run(&["forge", "status", "--json"]).ok().json()
    }

    /// The queue's counts that are not 0, as in "pending 2, completed 5".
    fn queue(&self) -> String {
        let status = self.forge_status();
        let states = ["pending", "running", "waiting", "completed", "deadLetter"].into_iter();
        let counts = states
            .filter(|state| status[state] != 0)
            .map(|state| format!("{state} {}", status[state]));
        counts.collect::<Vec<_>>().join(", ")
    }

    /// `workdsh forge run`, with these replies.
    fn distil(&self, replies: impl IntoIterator<Item = Reply>) -> Run {
        self.model.side.push(replies);
        self.run(&["forge", "run"])
    }

    /// A new session that runs a command, and its distilling.
    fn learn(&self, line: &str, result: Value) {
        self.model.rounds.push([command(line), text("Done.")]);
        self.task("Check the release").ok();
        self.distil([verdict(result)]);
    }

    pub fn hits(&self, query: &str) -> Value {
        self.run(&["search", "--json", "--", query]).ok().json()
    }

    pub fn found(&self, query: &str) -> Vec<String> {
        each(&self.hits(query), "id")
    }

    /// Rows of the forge's database, as the first column's text.
    fn rows(&self, sql: &str) -> Vec<String> {
        let db = rusqlite::Connection::open(self.root.join(DATABASE)).unwrap();
        let mut statement = db.prepare(sql).unwrap();
        let text = |row: &rusqlite::Row| {
            Ok(row.get(0).unwrap_or_else(|_| row.get::<_, i64>(0).unwrap().to_string()))
        };
        statement.query_map([], text).unwrap().map(Result::unwrap).collect()
    }
}
