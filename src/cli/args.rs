//! Argument parsing in the style of LLVM's tools, where a long option takes one dash or two.

use std::ffi::OsString;

use clap::{Arg, Command, Parser};

/// Starts a tool: parses the process's arguments, and makes a closed pipe end it quietly.
pub(crate) fn parse_args<T: Parser>() -> T {
    super::output::end_quietly_on_closed_pipe();
    try_parse_args_from(crate::lit::fork_server::arguments()).unwrap_or_else(|error| error.exit())
}

/// Parses `args`, of which the first is the program's name.
pub(crate) fn try_parse_args_from<T: Parser>(
    args: impl IntoIterator<Item = OsString>,
) -> Result<T, clap::Error> {
    let command = T::command();
    let args = with_double_dashes(&command, args);
    T::from_arg_matches_mut(&mut command.try_get_matches_from(args)?)
        .map_err(|error| error.format(&mut T::command()))
}

/// Rewrites `-name` as `--name`. One-letter options, an option's value and everything after `--`
/// stay as they are.
fn with_double_dashes(
    command: &Command,
    args: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut rewritten = Vec::new();
    let mut args = args.into_iter();
    while let Some(mut arg) = args.next() {
        if arg == "--" {
            rewritten.push(arg);
            break;
        }
        if is_long_with_one_dash(command, arg.as_encoded_bytes()) {
            let mut long = OsString::from("-");
            long.push(&arg);
            arg = long;
        }
        let option = arg.as_encoded_bytes().strip_prefix(b"--");
        let value_follows = option
            .and_then(|name| long_option(command, name))
            .is_some_and(Arg::is_allow_hyphen_values_set);
        rewritten.push(arg);
        if value_follows {
            rewritten.extend(args.next());
        }
    }
    rewritten.extend(args);
    rewritten
}

fn is_long_with_one_dash(command: &Command, arg: &[u8]) -> bool {
    let &[b'-', first, second, ..] = arg else {
        return false;
    };
    if !first.is_ascii_alphabetic() || second == b'=' {
        return false;
    }
    // `-DNAME=1` and `-j4` attach a value to a letter. `-outptu` is a typo, not `-o utptu`.
    let attaches_value = (first.is_ascii_uppercase() || second.is_ascii_digit())
        && command
            .get_arguments()
            .any(|option| option.get_short() == Some(first.into()));
    !attaches_value || long_option(command, &arg[1..]).is_some()
}

fn long_option<'a>(command: &'a Command, name: &[u8]) -> Option<&'a Arg> {
    command
        .get_arguments()
        .find(|option| option.get_long().map(str::as_bytes) == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(line: &str) -> String {
        let command = Command::new("tool")
            .arg(Arg::new("define").short('D'))
            .arg(Arg::new("jobs").short('j'))
            .arg(Arg::new("output").short('o'))
            .arg(Arg::new("not").long("not").allow_hyphen_values(true));
        let args = with_double_dashes(&command, line.split(' ').map(OsString::from));
        args.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn long_options_gain_a_dash() {
        assert_eq!(
            rewrite("-pass=a --pass b -O2 -outptu"),
            "--pass=a --pass b --O2 --outptu"
        );
    }

    #[test]
    fn letters_and_values_stay() {
        for line in ["-o - -o=x -j4 -DA=b -5", "--not -abc", "-- -file"] {
            assert_eq!(rewrite(line), line);
        }
    }
}
