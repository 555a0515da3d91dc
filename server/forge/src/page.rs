//! Reading a page or a skill, whoever wrote it.

use anyhow::{Context, Result, ensure};
use files::{Workspace, clip, read_text};
use journal::{PageKind, PageRef, SessionId};
use serde::Serialize;

use crate::Cite;
use crate::front_matter::{self, FrontMatter};
use crate::layout;

const MAX_BYTES: u64 = 4 << 20;
const MAX_CITES: usize = 100;
const MAX_TITLE: usize = 300;
const MAX_SUMMARY: usize = 1024;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// Its name. A wiki page that shares its name with a skill has `.md` added.
    pub id: String,
    pub kind: PageKind,
    pub title: String,
    pub summary: String,
    /// Relative to the workspace.
    pub path: String,
    pub stale: bool,
    /// Markdown, without the front matter.
    pub body: String,
    pub keywords: Vec<String>,
    pub cites: Vec<Cite>,
    /// The sessions that it was learned from.
    pub sessions: Vec<SessionId>,
    /// The skill that a page became, or the page that a skill came from.
    pub link: Option<PageRef>,
    /// A person wrote or changed it, so the forge leaves it alone.
    pub edited: bool,
    /// Milliseconds since 1970.
    pub updated: i64,
    /// The page has shrunk to a link to its skill.
    #[serde(skip)]
    pub(crate) pointer: bool,
    /// The skill asks not to be offered to models.
    #[serde(skip)]
    pub(crate) unlisted: bool,
    /// Why the front matter was passed over.
    #[serde(skip)]
    pub(crate) problem: Option<String>,
}

impl Page {
    /// Citations are not checked yet, and `link` is not followed.
    pub(crate) fn read(workspace: &Workspace, path: &str) -> Result<Self> {
        let root = workspace.root();
        let real =
            layout::inside(root, path).context("it is a link to somewhere outside the project")?;
        ensure!(
            real == root.join(path) || !workspace.is_secret(&real),
            "it is a link to a secrets file"
        );
        let metadata = real.metadata()?;
        ensure!(
            metadata.is_file() && metadata.len() <= MAX_BYTES,
            "it is not a file of at most 4 MiB"
        );
        let mut page =
            Self::parse(path, &read_text(&real)?).context("it is not a Markdown file")?;
        page.updated = layout::milliseconds(metadata.modified()?);
        page.id = layout::id(root, path).to_owned();
        // Without its skill it is a page again.
        page.pointer &= page.id != page.name();
        Ok(page)
    }

    pub(crate) fn parse(path: &str, text: &str) -> Option<Self> {
        let (kind, name) = layout::identify(path)?;
        let (yaml, body) = front_matter::split(text);
        let (front, body, problem) = match FrontMatter::parse(yaml) {
            Ok(front) => (front, body, None),
            // What looked like front matter may be prose between two rules, so it stays searchable.
            Err(error) => {
                (FrontMatter::default(), text, error.to_string().lines().next().map(String::from))
            }
        };
        let (heading, lead) = opening(front_matter::split(text).1);
        let title = front.text("title").or(heading).unwrap_or_else(|| name.to_owned());
        // Many a skill has an unquoted colon in its description, which YAML forbids.
        let unquoted =
            || yaml.lines().find_map(|line| Some(line.strip_prefix("description:")?.to_owned()));
        let summary = front
            .text("summary")
            .or_else(|| front.text("description"))
            .or_else(unquoted)
            .unwrap_or(lead);
        let edited = !front.seals(text);
        Some(Self {
            id: name.to_owned(),
            kind,
            title: one_line(&title, MAX_TITLE),
            summary: one_line(&summary, MAX_SUMMARY),
            path: path.to_owned(),
            stale: false,
            body: body.trim().to_owned(),
            keywords: [front.texts("keywords"), front.texts("tags"), front.texts("whentouse")]
                .concat(),
            cites: cites(&front, text),
            sessions: front.texts("sessions").into_iter().map(SessionId::from).collect(),
            link: None,
            edited,
            updated: 0,
            pointer: !edited && front.text("skill").is_some(),
            unlisted: front.text("disable-model-invocation").is_some_and(|flag| flag == "true"),
            problem,
        })
    }

    /// The id, without what tells it from a skill's.
    pub(crate) fn name(&self) -> &str {
        layout::identify(&self.path).map_or(&self.id, |(_, name)| name)
    }

    pub fn reference(&self) -> PageRef {
        let Self { id, kind, title, path, stale, .. } = self;
        PageRef {
            id: id.clone(),
            kind: *kind,
            title: title.clone(),
            path: path.clone(),
            stale: *stale,
        }
    }
}

/// The first heading, if the text opens with one, and the first line of prose.
fn opening(body: &str) -> (Option<String>, String) {
    let decoration = |line: &str| {
        !line.contains(char::is_alphanumeric)
            || ["<", "![", "[![", "```"].iter().any(|start| line.starts_with(start))
    };
    let mut lines =
        body.split(['\n', '\r']).map(str::trim).filter(|line| !decoration(line)).peekable();
    let heading = lines
        .next_if(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches('#').to_owned());
    let lead = lines.find(|line| !line.starts_with('#')).unwrap_or_default();
    (heading, lead.trim_start_matches(['>', '-', ' ']).to_owned())
}

fn cites(front: &FrontMatter, text: &str) -> Vec<Cite> {
    let mut lines =
        (0..).zip(text.lines()).skip_while(|(_, line)| !line.trim_start().starts_with("cites"));
    let mut last = 0;
    let cite = |item: &serde_json::Value| {
        let field = |key| item.get(key).and_then(front_matter::scalar);
        let path = field("path")?;
        // In a skill they all share one line.
        let mut ahead = lines.clone().take_while(|(_, line)| line.trim_end() != "---");
        if let Some((number, _)) = ahead.find(|(_, line)| line.contains(&path)) {
            last = number;
            lines.find(|(n, _)| *n == number);
        }
        let path = path.replace('\\', "/").trim_start_matches("./").to_owned();
        Some(Cite { path, quote: field("quote").unwrap_or_default(), stale: false, line: last })
    };
    front.list("cites").iter().take(MAX_CITES).filter_map(cite).collect()
}

/// Fit for a list, a prompt or a terminal.
pub(crate) fn one_line(text: &str, max_bytes: usize) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    clip(&words.collect::<Vec<_>>().join(" "), max_bytes).to_owned()
}

#[test]
fn a_page_reads_the_same_however_it_was_saved() {
    let path = layout::page_path("deploy");
    for text in [
        "# Deploy\n\nUse the script.\n",
        "\u{feff}\r\n#  Deploy\r\n\r\n<!-- draft -->\r\n> Use the script.",
        "# Deploy\r\r## How\r\rUse the script.\r",
        "---\nTitle: Deploy\n# a comment\nsummary: >\n  Use the\n  script.\n---\nMore.",
        "\n--- \r\ntitle: 'Deploy'\r\n...\r\nUse the script.",
        "---\ntitle:\u{a0}Deploy\nsummary: Use the script.\n---\n",
        "---\ntitle:\u{a0}Deploy\nsummary:\u{a0}Use the script.\n---\n",
        "---\ntitle: [broken\n---\n# Deploy\nUse the script.",
    ] {
        let page = Page::parse(&path, text).unwrap();
        assert_eq!(
            (&*page.title, &*page.summary, page.edited),
            ("Deploy", "Use the script.", true),
            "{text:?}"
        );
    }
}

#[test]
fn citations_know_their_lines() {
    let text = "---\ntitle: a.rs\ncites:\n  - path: a.rs\n    quote: one\n  - path: ./a.rs\n    quote: 2\n---\na.rs";
    let page = Page::parse(&layout::page_path("a"), text).unwrap();
    let found: Vec<_> =
        page.cites.iter().map(|cite| (&*cite.path, &*cite.quote, cite.line)).collect();
    assert_eq!(found, [("a.rs", "one", 3), ("a.rs", "2", 5)]);
}
