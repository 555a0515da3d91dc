//! Task templates: the Markdown files in `.dsh/tasks/`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::commands::is_builtin;
use crate::{Misuse, Project};

const MAX_TEMPLATES: usize = 100;

#[derive(Clone, Debug)]
pub struct Template {
    /// The file's name in lower case, without `.md`. Submitting `/name` runs it.
    pub name: String,
    /// Its first line.
    pub summary: String,
    text: String,
}

impl Template {
    /// What was typed after the command takes the place of `$ARGUMENTS`, or else comes last.
    pub(crate) fn fill(&self, arguments: &str) -> String {
        if self.text.contains("$ARGUMENTS") {
            self.text.replace("$ARGUMENTS", arguments)
        } else {
            format!("{}\n\n{arguments}", self.text).trim_end().into()
        }
    }
}

impl Project {
    /// At once, by name. A file that is empty or cannot be read is left out.
    pub fn templates(&self) -> Vec<Template> {
        let template = |path: &Path| {
            let text = self
                .read_own(path)
                .inspect_err(|error| tracing::warn!("{error:#}"))
                .ok()?
                .trim()
                .to_owned();
            let summary = agent::one_line(text.lines().next()?.trim_start_matches('#'));
            Some(Template { name: command_name(path)?, summary, text })
        };
        self.template_paths().iter().filter_map(|path| template(path)).collect()
    }

    /// At once, reading no file. Those that are commands.
    pub fn template_names(&self) -> Vec<String> {
        let names = self.template_paths().into_iter().filter_map(|path| command_name(&path));
        names.filter(|name| !is_builtin(name)).collect()
    }

    fn template_paths(&self) -> Vec<PathBuf> {
        let folder = self.root().join(".dsh/tasks").read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> =
            folder.map(|entry| entry.path()).filter(|path| is_markdown(path)).collect();
        paths.sort();
        paths.truncate(MAX_TEMPLATES);
        paths
    }

    /// A command line's task: the text of the Markdown file or template that `argument` names, or else `argument` itself.
    pub fn task_text(&self, argument: &str) -> Result<String> {
        let path = Path::new(argument);
        if !is_markdown(path) {
            return Ok(argument.into());
        }
        if path.is_file() {
            return Ok(files::read_text(path)?.replace("\r\n", "\n"));
        }
        let is_bare = path.parent() == Some(Path::new(""));
        if let Some(template) = self
            .templates()
            .iter()
            .find(|template| is_bare && Some(&template.name) == command_name(path).as_ref())
        {
            return Ok(template.fill(""));
        }
        let missing =
            format!("There is no task file {argument}, here or in .dsh/tasks. Check its name.");
        ensure!(argument.contains(char::is_whitespace) || !argument.is_ascii(), Misuse(missing));
        Ok(argument.into())
    }
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

fn command_name(path: &Path) -> Option<String> {
    let name = path.file_stem()?.to_str()?.trim_start_matches(|c: char| !c.is_alphanumeric());
    Some(name.to_lowercase().replace([' ', '.'], "-"))
}
