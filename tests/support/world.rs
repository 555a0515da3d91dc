//! The folders, settings and environment of one test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Model, Process, Reply, Run};

pub const WORKDSH: &str = env!("CARGO_BIN_EXE_workdsh");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const API_KEY: &str = "dummy-key-0123456789";

pub struct World {
    /// Holds `home` and `root`, and is outside both.
    pub folder: PathBuf,
    pub home: PathBuf,
    /// The project.
    pub root: PathBuf,
    pub model: Model,
    pub settings: Value,
    variables: Vec<(String, String)>,
    _temporary: TempDir,
}

impl World {
    pub fn new() -> Self {
        let temporary = TempDir::with_prefix("w").unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let (home, root, model) = (folder.join("home"), folder.join("project"), Model::start());
        fs::create_dir_all(home.join(".workdsh")).unwrap();
        fs::create_dir(&root).unwrap();
        let main = json!({"provider": "openai", "baseUrl": model.url, "apiKey": API_KEY, "name": "scripted"});
        Self {
            folder,
            home,
            root,
            model,
            settings: json!({}),
            variables: Vec::new(),
            _temporary: temporary,
        }
        .set("model", main)
    }

    /// Changes a setting, such as `model.contextWindow`.
    pub fn set(mut self, keys: &str, value: Value) -> Self {
        *keys.split('.').fold(&mut self.settings, |object, key| &mut object[key]) = value;
        fs::write(self.config(), serde_json::to_string_pretty(&self.settings).unwrap()).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn file(self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// Copies a project from `fixtures/`.
    pub fn fixture(self, name: &str) -> Self {
        self.sh(&format!("cp -R '{REPOSITORY}/fixtures/{name}/.' ."));
        self
    }

    /// Makes the project a git repository, with all its files committed.
    pub fn git(self) -> Self {
        fs::write(
            self.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n",
        )
        .unwrap();
        self.sh("git init -q && git add -A && git commit -q --allow-empty -m Start");
        self
    }

    /// The model's replies to the agent, in order.
    pub fn script(self, replies: impl IntoIterator<Item = Reply>) -> Self {
        self.model.rounds.push(replies);
        self
    }

    pub fn config(&self) -> PathBuf {
        self.home.join(".workdsh/config.json")
    }

    /// A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.root.join(path).exists()
    }

    /// A program that sees this world and nothing of the developer's, with `workdsh` on its PATH.
    pub fn program(&self, program: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(WORKDSH).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command
            .env("HOME", &self.home)
            .env("PATH", path)
            .env("LANG", "C.UTF-8")
            .envs(self.variables.iter().cloned());
        command
    }

    /// Runs a shell script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Process::start(self.program("sh").args(["-ec", script])).wait().ok().stdout
    }

    pub fn start(&self, arguments: &[&str]) -> Process {
        Process::start(self.program(WORKDSH).args(arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.start(arguments).wait()
    }

    /// `workdsh run TASK --json`.
    #[track_caller]
    pub fn task(&self, task: &str) -> Run {
        self.run(&["run", task, "--json"])
    }

    /// The first column of a query on the journal, as text.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        let journal =
            rusqlite::Connection::open(self.home.join(".workdsh/sessions.sqlite")).unwrap();
        let mut statement = journal
            .prepare(&format!("WITH q(it) AS ({sql}) SELECT CAST(it AS TEXT) FROM q"))
            .unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}
