//! The syntax of a `RUN:` line: words, quotes, redirections, pipes, `&&`, `||` and `;`.
//!
//! As in lit's own shell, `$`, backquotes and parentheses are ordinary characters.

use std::mem::take;

/// A path that `%s`, `%t` and the like stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Placeholder {
    Source,
    SourceFolder,
    Temporary,
    TemporaryFolder,
    SourceName,
}

const PLACEHOLDERS: [(&str, Placeholder); 11] = [
    ("%s", Placeholder::Source),
    ("%/s", Placeholder::Source),
    ("%S", Placeholder::SourceFolder),
    ("%/S", Placeholder::SourceFolder),
    ("%p", Placeholder::SourceFolder),
    ("%/p", Placeholder::SourceFolder),
    ("%t", Placeholder::Temporary),
    ("%/t", Placeholder::Temporary),
    ("%T", Placeholder::TemporaryFolder),
    ("%/T", Placeholder::TemporaryFolder),
    ("%basename_t", Placeholder::SourceName),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Char(char),
    /// A `*` or `?` outside quotes.
    Wildcard(char),
    Path(Placeholder),
}

pub(super) type Word = Vec<Part>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    Output = 1,
    Error = 2,
}

#[derive(Debug, PartialEq)]
pub(super) enum Redirection<Name> {
    Read(Name),
    Write {
        stream: Stream,
        file: Name,
        appends: bool,
    },
    Duplicate {
        stream: Stream,
        to: Stream,
    },
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Command {
    pub words: Vec<Word>,
    pub redirections: Vec<Redirection<Word>>,
}

/// When a pipeline runs, given the result of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Guard {
    #[default]
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Pipeline {
    pub guard: Guard,
    pub commands: Vec<Command>,
}

const ERROR_TO_OUTPUT: Redirection<Word> = Redirection::Duplicate {
    stream: Stream::Error,
    to: Stream::Output,
};

pub(super) fn parse(line: &str) -> Result<Vec<Pipeline>, String> {
    let mut parser = Parser { rest: line };
    let mut pipelines = Vec::new();
    let mut pipeline = Pipeline::default();
    loop {
        let mut command = parser.command()?;
        if parser.eat("|&") {
            command.redirections.push(ERROR_TO_OUTPUT);
            pipeline.commands.push(command);
            continue;
        }
        pipeline.commands.push(command);
        let guard = if parser.eat("&&") {
            Guard::AfterSuccess
        } else if parser.eat("||") {
            Guard::AfterFailure
        } else if parser.eat("|") {
            continue;
        } else if parser.eat(";") || parser.rest.is_empty() {
            Guard::Always
        } else {
            return Err(
                "a command cannot run in the background; quote the `&` to pass it on".into(),
            );
        };
        pipelines.push(take(&mut pipeline));
        pipeline.guard = guard;
        if guard == Guard::Always && parser.rest.trim().is_empty() {
            return Ok(pipelines);
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.strip_prefix(token);
        after.inspect(|after| self.rest = after).is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn command(&mut self) -> Result<Command, String> {
        let mut command = Command::default();
        loop {
            self.rest = self.rest.trim_ascii_start();
            if self.redirection(&mut command.redirections)? {
                continue;
            }
            match self.word()? {
                Some(word) => command.words.push(word),
                None if command.words.is_empty() => return Err("expected a command".into()),
                None => return Ok(command),
            }
        }
    }

    /// Tells whether there was one.
    fn redirection(&mut self, redirections: &mut Vec<Redirection<Word>>) -> Result<bool, String> {
        if self.eat("2>&1") {
            redirections.push(ERROR_TO_OUTPUT);
        } else if self.eat(">&2") || self.eat("1>&2") {
            redirections.push(Redirection::Duplicate {
                stream: Stream::Output,
                to: Stream::Error,
            });
        } else if self.eat("<") || self.eat("0<") {
            redirections.push(Redirection::Read(self.file_name()?));
        } else if self.eat("&>") || self.eat(">&") {
            redirections.extend([self.write(Stream::Output)?, ERROR_TO_OUTPUT]);
        } else if self.eat(">") || self.eat("1>") {
            redirections.push(self.write(Stream::Output)?);
        } else if self.eat("2>") {
            redirections.push(self.write(Stream::Error)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn write(&mut self, stream: Stream) -> Result<Redirection<Word>, String> {
        let appends = self.eat(">");
        let file = self.file_name()?;
        Ok(Redirection::Write {
            stream,
            file,
            appends,
        })
    }

    fn file_name(&mut self) -> Result<Word, String> {
        self.rest = self.rest.trim_ascii_start();
        self.word()?
            .ok_or("expected a file name after `<` or `>`".into())
    }

    fn word(&mut self) -> Result<Option<Word>, String> {
        let start = self.rest;
        let mut word = Word::new();
        let mut quote = None;
        loop {
            let is_end = |c: char| c.is_ascii_whitespace() || "|&;<>".contains(c);
            if quote.is_none() && (self.rest.is_empty() || self.rest.starts_with(is_end)) {
                return Ok((self.rest.len() < start.len()).then_some(word));
            }
            if let Some(part) = self.percent(quote.is_some())? {
                word.push(part);
                continue;
            }
            match (self.next_char().ok_or("a quote is not closed")?, quote) {
                (opener @ ('\'' | '"'), None) => quote = Some(opener),
                (closer, Some(opener)) if closer == opener => quote = None,
                (wildcard @ ('*' | '?'), None) => word.push(Part::Wildcard(wildcard)),
                ('\\', None) => word.extend(self.next_char().map(Part::Char)),
                ('\\', Some('"')) if self.rest.starts_with(['"', '\\']) => {
                    word.extend(self.next_char().map(Part::Char));
                }
                (other, _) => word.push(Part::Char(other)),
            }
        }
    }

    fn percent(&mut self, is_quoted: bool) -> Result<Option<Part>, String> {
        if !self.rest.starts_with('%') {
            return Ok(None);
        }
        if self.eat("%%") {
            return Ok(Some(Part::Char('%')));
        }
        if self.eat("%{pathsep}") {
            return Ok(Some(Part::Char(':')));
        }
        let name = self
            .rest
            .strip_prefix("%{")
            .and_then(|it| it.split_once('}'));
        if let Some((name, _)) = name.filter(|(name, _)| !is_quoted && !name.starts_with('{')) {
            return Err(format!(
                "`%{{{name}}}` is not defined; write `%%` for a percent sign"
            ));
        }
        let found = PLACEHOLDERS.iter().find(|(name, _)| self.eat(name));
        Ok(found.map(|&(_, placeholder)| Part::Path(placeholder)))
    }
}
