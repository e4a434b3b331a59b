//! The command line of `gbe-check`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use codespan_reporting::term::termcolor::{Ansi, NoColor, WriteColor};

use super::args::try_parse_args_from;
use crate::check::{self, DumpMode, Options, Status, Text};

/// Past this size a check file or an input is refused.
const MAX_FILE_BYTES: u64 = 1 << 30;

const EXAMPLES: &str = "\
Examples:
  gbe-opt -pass=fix-bools test.gir | gbe-check test.gir
  gbe-check --strict --check-prefixes=CHECK,SKL --input-file=out.txt test.gir

Options are also read from FILECHECK_OPTS. The exit status is FileCheck's: 0 if the input matches,
1 if it does not or an option is unknown, and 2 if no check could be made.";

/// Checks that a text matches the CHECK lines of a file, as LLVM's FileCheck does.
#[derive(Parser)]
#[command(name = "gbe-check", version, after_help = EXAMPLES, args_override_self = true)]
#[command(mut_args = check::with_optional_value)]
pub(crate) struct Args {
    /// The file with the CHECK lines
    pub check_file: Option<PathBuf>,
    /// The text to check
    #[arg(long, value_name = "FILE", default_value = "-")]
    pub input_file: PathBuf,
    #[command(flatten)]
    pub options: Options,
    /// Use colour even if standard error is no terminal
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    color: Option<bool>,
}

/// Runs `gbe-check`.
pub fn check() -> ExitCode {
    super::output::end_quietly_on_closed_pipe();
    let from_environment = std::env::var("FILECHECK_OPTS").unwrap_or_default();
    let Some(from_environment) = shlex::split(&from_environment.replace('#', "\\#")) else {
        eprintln!("error: FILECHECK_OPTS has a quote that is not closed");
        return ExitCode::FAILURE;
    };
    let mut args: Vec<OsString> = std::env::args_os().collect();
    args.splice(1..1, from_environment.into_iter().map(OsString::from));
    let args: Args = match try_parse_args_from(args) {
        Ok(args) => args,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    if args.options.dump_mode() == DumpMode::Help {
        print!("{}", check::DUMP_HELP);
        return ExitCode::SUCCESS;
    }
    let stderr = io::BufWriter::new(io::stderr());
    let mut out: Box<dyn WriteColor> = match args
        .color
        .unwrap_or_else(|| super::wants_color(&io::stderr()))
    {
        true => Box::new(Ansi::new(stderr)),
        false => Box::new(NoColor::new(stderr)),
    };
    let status = args
        .run(Path::new("."), &mut io::stdin(), &mut out)
        .and_then(|status| out.flush().map(|()| status));
    ExitCode::from(status.unwrap_or(Status::Invalid) as u8)
}

impl Args {
    /// Whether [`Args::run`] does all that these arguments ask for, with no colour.
    pub fn is_plain_check(&self) -> bool {
        self.color != Some(true) && self.options.dump_mode() != DumpMode::Help
    }

    /// Reads the files, as seen from `folder`, and checks the input.
    pub fn run(
        &self,
        folder: &Path,
        stdin: &mut dyn Read,
        out: &mut dyn WriteColor,
    ) -> io::Result<Status> {
        let mut read = |path| read(path, folder, stdin, self.options.strict_whitespace);
        let texts = (self.check_file.as_deref())
            .ok_or_else(|| "no check file is named; see --help".to_owned())
            .and_then(|checks| Ok((read(checks)?, read(&self.input_file)?)));
        match texts {
            Ok((checks, input)) => check::run(&checks, &input, &self.options, out),
            Err(message) => check::write_error(out, message).map(|()| Status::Invalid),
        }
    }
}

fn read(
    path: &Path,
    folder: &Path,
    stdin: &mut dyn Read,
    strict_whitespace: bool,
) -> Result<Text, String> {
    let mut bytes = Vec::new();
    let mut read_all =
        |source: &mut dyn Read| source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    let (name, result) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), read_all(stdin)),
        _ => (
            path.display().to_string(),
            File::open(folder.join(path)).and_then(|mut it| read_all(&mut it)),
        ),
    };
    match result {
        Err(error) => Err(format!("cannot read {name}: {error}")),
        Ok(len) if len as u64 > MAX_FILE_BYTES => Err(format!("{name} is larger than 1 GiB")),
        Ok(_) => Ok(Text::new(name, bytes, strict_whitespace)),
    }
}
