//! Judging one simple command by its program and arguments.

use super::places::is_disk;
use super::script::Walk;
use super::words::{SCRATCH, UNKNOWN};
use super::{UNCLEAR, Verdict, git};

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

const STOPS_THE_MACHINE: Verdict = Verdict::Refuse("would shut the machine down");
const ERASES_A_DISK: Verdict = Verdict::Refuse("would overwrite a disk");

/// A command's arguments, with options in any order and grouping.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a [String]);

impl<'a> Arguments<'a> {
    /// A long option may be cut short, as in `--recur`.
    pub fn has(self, letters: &str, long: &str) -> bool {
        self.0.iter().take_while(|word| *word != "--").any(|word| match word.strip_prefix("--") {
            Some(name) => long.starts_with(name),
            None => word.starts_with('-') && word.contains(|c| letters.contains(c)),
        })
    }

    pub fn operands(self) -> impl Iterator<Item = &'a str> {
        let mut ended = false;
        self.0.iter().map(String::as_str).filter(move |word| {
            let is_operand = ended || !word.starts_with('-');
            ended |= *word == "--";
            is_operand && !word.is_empty()
        })
    }

    pub fn holds(self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The leading options, and the rest. `valued` lists the options that take the next word.
    pub fn split(self, valued: &str) -> (&'a [String], &'a [String]) {
        let mut count = 0;
        while let Some(word) = self.0.get(count).filter(|word| word.starts_with('-')) {
            // In `-Eu root` it is the last letter that takes the value.
            let takes = |option: &str| {
                word == option
                    || option.len() == 2
                        && !word.starts_with("--")
                        && word.len() <= 3
                        && word.ends_with(&option[1..])
            };
            count += 1 + usize::from(valued.split_whitespace().any(takes));
        }
        self.0.split_at(count.min(self.0.len()))
    }
}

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
                self.apart(|walk| walk.shell(arguments, input));
            }
            "eval" => self.script(&rest.join(" ")),
            "trap" => {
                arguments.operands().take(1).for_each(|code| self.apart(|walk| walk.script(code)))
            }
            "echo" | "printf" => {
                let (_, text) = arguments.split("");
                self.piped = Some(text.join(" ").replace("\\n", "\n")).filter(|t| !t.contains('%'));
            }
            "cat" if rest.is_empty() => self.piped = input.map(Into::into),
            "cd" | "pushd" => {
                let back = arguments.holds(&["-"]).then(|| self.lookup("OLDPWD"));
                let to = arguments.operands().next().map(|folder| self.path(folder));
                self.set("OLDPWD", self.lookup("PWD"));
                self.set("PWD", to.or(back).unwrap_or_else(|| self.lookup("HOME")));
            }
            "popd" => self.set("PWD", self.lookup("OLDPWD")),
            "read" => arguments.operands().for_each(|name| self.set(name, UNKNOWN.into())),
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
                    Some(mark) => rest.iter().map(|word| fill(word, mark, items.trim())).collect(),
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
                    walk.set("PWD", walk.path(folder));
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
                self.set(&number.to_string(), word.clone());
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
            let words: Vec<_> = words.map(|word| fill(word, "{}", &found)).collect();
            if words.first().is_some_and(|word| !word.starts_with('-')) {
                self.command(&words, None);
            }
        }
        self.piped = Some(found);
    }

    fn judge(&self, program: &str, arguments: Arguments) -> Verdict {
        let wiping = |path: &str| self.places.wiping(&self.path(path));
        let gravest = |skipped: usize| {
            arguments.operands().skip(skipped).map(wiping).max().unwrap_or(Verdict::Run)
        };
        let refusal =
            |verdict| if matches!(verdict, Verdict::Refuse(_)) { verdict } else { Verdict::Run };
        let names_disk = || arguments.operands().any(|path| is_disk(&self.path(path)));
        let names_drive = || {
            arguments
                .operands()
                .any(|word| word.trim_end_matches(['\\', '/', '_', '*']).get(1..) == Some(":"))
        };
        match program.split('.').next().unwrap_or(program) {
            _ if arguments.0 == ["--help"] || arguments.0 == ["--version"] => Verdict::Run,
            "rm" if arguments.has("rR", "recursive") => gravest(0),
            // It takes no folder, but `rm *` still takes every file.
            "rm" => arguments
                .operands()
                .filter(|path| path.ends_with('*'))
                .map(wiping)
                .max()
                .unwrap_or(Verdict::Run),
            "rimraf" => gravest(0),
            "chmod" | "chown" | "chgrp" if arguments.has("R", "recursive") => refusal(gravest(1)),
            "mv" if !arguments.has("t", "target-directory") => {
                let sources =
                    arguments.operands().take(arguments.operands().count().saturating_sub(1));
                refusal(sources.map(wiping).max().unwrap_or(Verdict::Run))
            }
            "rsync" if arguments.0.iter().any(|word| word.starts_with("--del")) => {
                arguments.operands().last().map_or(Verdict::Run, wiping)
            }
            "shutdown" | "reboot" | "halt" | "poweroff" | "stop-computer" | "restart-computer" => {
                STOPS_THE_MACHINE
            }
            "init" | "telinit" if arguments.holds(&["0", "6"]) => STOPS_THE_MACHINE,
            "systemctl" | "loginctl"
                if arguments.holds(&["poweroff", "reboot", "halt", "kexec"]) =>
            {
                STOPS_THE_MACHINE
            }
            "kill" if arguments.0.len() > 1 && Arguments(&arguments.0[1..]).holds(&["-1"]) => {
                Verdict::Refuse("would kill every process")
            }
            "mkfs" | "mke2fs" | "mkswap" | "mkdosfs" | "newfs" | "wipefs" | "blkdiscard"
            | "shred" | "tee"
                if names_disk() =>
            {
                ERASES_A_DISK
            }
            "fdisk" | "sfdisk" | "gdisk" | "sgdisk" | "parted"
                if names_disk() && !arguments.holds(&["-l", "--list", "print", "-p"]) =>
            {
                ERASES_A_DISK
            }
            "cp" if arguments.operands().last().is_some_and(|to| is_disk(&self.path(to))) => {
                ERASES_A_DISK
            }
            "dd" if arguments
                .operands()
                .any(|word| word.strip_prefix("of=").is_some_and(|to| is_disk(&self.path(to)))) =>
            {
                ERASES_A_DISK
            }
            "diskutil"
                if arguments.operands().next().is_some_and(|verb| {
                    verb.starts_with("erase") || verb.ends_with("Disk") && !verb.contains("mount")
                }) =>
            {
                ERASES_A_DISK
            }
            "format" | "rd" | "rmdir" | "del" if names_drive() => ERASES_A_DISK,
            _ => Verdict::Run,
        }
    }
}

/// Puts `value` in the place of the first few marks. All of them could make a word grow without end.
fn fill(word: &str, mark: &str, value: &str) -> String {
    if value.len() > 1024 { word.replace(mark, "\0") } else { word.replacen(mark, value, 4) }
}
