//! Seeing through the commands that run other commands, or change what later ones mean.

use super::arguments::Arguments;
use super::walk::Walk;
use super::{SCRATCH, UNCLEAR, UNKNOWN, git};

/// Programs that run another: the options that take a value, and how many words of their own follow.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
    ("doas", "-u -C", 0),
    ("pkexec", "--user", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("exec", "-a", 0),
    ("coproc", "", 0),
    ("busybox", "", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("time", "-f -o", 0),
    ("nice", "-n --adjustment", 0),
    ("ionice", "-c -n", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w -E --timeout", 1),
    ("taskset", "", 1),
    ("watch", "-n --interval", 0),
    ("xargs", "-n -P -L -I -d -s -a -E", 0),
];

impl Walk {
    /// `input` is what the command reads, if that is known.
    pub fn command(&mut self, words: &[String], input: Option<&str>) {
        let Some((program, rest)) = words.split_first() else { return };
        // On macOS and Windows `RM` is `rm`.
        let program = program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase();
        let (program, arguments) = (program.trim_end_matches(".exe"), Arguments(rest));
        if let Some(&(_, valued, own)) = WRAPPERS.iter().find(|(name, ..)| *name == program) {
            return self.deeper(|walk| walk.wrapped(program, arguments.split(valued), own, input));
        }
        match program {
            _ if program.contains([UNKNOWN, '*', '?']) => self.note(UNCLEAR),
            "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" | "fish" | "su" => {
                self.deeper(|walk| walk.apart(|walk| walk.shell(arguments, input)));
            }
            "eval" => self.deeper(|walk| walk.script(&rest.join(" "))),
            "trap" => {
                arguments.operands().take(1).for_each(|code| self.deeper(|walk| walk.script(code)))
            }
            "echo" | "printf" => {
                let (_, text) = arguments.split("");
                self.written =
                    Some(text.join(" ").replace("\\n", "\n")).filter(|t| !t.contains('%'));
            }
            "cat" if rest.is_empty() => self.written = input.map(Into::into),
            "cd" | "pushd" => {
                let back = arguments.holds(&["-"]).then(|| self.get("OLDPWD"));
                let to = arguments.operands().next().map(|folder| self.path(folder));
                self.set("OLDPWD", &self.get("PWD"));
                self.set("PWD", &to.or(back).unwrap_or_else(|| self.get("HOME")));
            }
            "popd" => self.set("PWD", &self.get("OLDPWD")),
            "read" => arguments.operands().for_each(|name| self.set(name, &UNKNOWN.to_string())),
            "for" | "select" => {
                let values = rest.iter().skip(2);
                let gravest = values.max_by_key(|value| self.places.wiping(&self.path(value)));
                let value = gravest.cloned().unwrap_or(UNKNOWN.into());
                rest.iter().take(1).for_each(|name| self.set(name, &value));
            }
            "find" => self.deeper(|walk| walk.find(rest)),
            "git" => self.note(git::judge(arguments, |path| self.path(path))),
            _ => self.note(self.judge(program, arguments)),
        }
    }

    fn wrapped(
        &mut self,
        wrapper: &str,
        parts: (&[String], &[String]),
        own: usize,
        input: Option<&str>,
    ) {
        let (options, rest) = parts;
        let is_setting = |word: &&String| {
            word.split_once('=').is_some_and(|(name, _)| !name.contains([' ', '/']))
        };
        let rest = &rest[rest.iter().take_while(is_setting).count()..];
        let rest = rest.get(own..).unwrap_or_default();
        let value = |names: &[&str]| {
            options.windows(2).find(|pair| names.contains(&&*pair[0])).map(|pair| &pair[1])
        };
        match wrapper {
            "command" if Arguments(options).has("vV", "") => {}
            "watch" => self.apart(|walk| walk.script(&rest.join(" "))),
            "env" if Arguments(options).has("S", "split-string") => self.script(&rest.join(" ")),
            "flock" if rest.first().is_some_and(|word| word == "-c") => {
                self.shell(Arguments(rest), input)
            }
            "xargs" => {
                let items = input.map_or(UNKNOWN.into(), str::to_owned);
                let joined = options
                    .iter()
                    .find_map(|option| option.strip_prefix("-I").filter(|mark| !mark.is_empty()));
                let words: Vec<_> = match value(&["-I"]).map(String::as_str).or(joined) {
                    Some(mark) => {
                        rest.iter().map(|word| self.fill(word, mark, items.trim())).collect()
                    }
                    None => rest
                        .iter()
                        .cloned()
                        .chain(items.split_whitespace().map(Into::into))
                        .collect(),
                };
                self.command(if rest.is_empty() { &[] } else { &words }, None);
            }
            _ => match value(&["-C", "-D", "--chdir"]) {
                Some(folder) => self.apart(|walk| {
                    walk.set("PWD", &walk.path(folder));
                    walk.command(rest, input);
                }),
                None => self.command(rest, input),
            },
        }
    }

    fn shell(&mut self, arguments: Arguments, input: Option<&str>) {
        let is_c = |word: &String| {
            word == "--command"
                || word.starts_with('-') && !word.starts_with("--") && word.contains('c')
        };
        if let Some(at) = arguments.0.iter().position(is_c) {
            let (_, rest) = Arguments(&arguments.0[at..]).split("-o -O");
            for (number, word) in rest.iter().skip(1).take(10).enumerate() {
                self.set(&number.to_string(), word);
            }
            rest.iter().take(1).for_each(|code| self.script(code));
        } else if !arguments.holds(&["--version", "--help", "-n"])
            && (arguments.split("-o -O").1.is_empty() || arguments.holds(&["-s"]))
        {
            match input {
                Some(code) => self.script(code),
                None => self.note(UNCLEAR),
            }
        }
    }

    fn find(&mut self, words: &[String]) {
        let words = &words
            [words.iter().take_while(|word| matches!(word.as_str(), "-H" | "-L" | "-P")).count()..];
        let (starts, tests) = words
            .split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
        let is_action =
            |word: &String| matches!(word.as_str(), "-delete" | "-exec" | "-execdir" | "-ok");
        let before = &tests[..tests.iter().position(is_action).unwrap_or(tests.len())];
        let selects = |(at, word): (usize, &String)| {
            let kinds = ["name", "path", "regex", "time", "min", "newer", "size", "empty"];
            let negated = at > 0 && matches!(before[at - 1].as_str(), "!" | "-not");
            word.starts_with('-')
                && kinds.iter().any(|kind| word.ends_with(kind))
                && !negated
                && before.get(at + 1).is_none_or(|pattern| pattern != "*")
        };
        let starts = if starts.is_empty() { &[".".to_owned()] } else { starts };
        let gravest = starts.iter().max_by_key(|start| self.places.wiping(&self.path(start)));
        let found = match gravest {
            Some(start) if !before.iter().enumerate().any(selects) => self.path(start) + "/*",
            _ => SCRATCH.to_owned(),
        };
        if Arguments(tests).holds(&["-delete"]) {
            self.note(self.places.wiping(&found));
        }
        for action in tests.split(is_action).skip(1) {
            let words = action.iter().take_while(|word| !matches!(word.as_str(), ";" | "+"));
            let words: Vec<_> = words.map(|word| self.fill(word, "{}", &found)).collect();
            if words.first().is_some_and(|word| !word.starts_with('-')) {
                self.command(&words, None);
            }
        }
        self.written = Some(found);
    }

    /// Puts `value` in the place of each `mark`.
    fn fill(&mut self, word: &str, mark: &str, value: &str) -> String {
        let fits = self.afford(word.matches(mark).count() * value.len());
        if fits { word.replace(mark, value) } else { UNKNOWN.into() }
    }
}
