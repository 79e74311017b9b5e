//! The text after `bash -c`, which each task of a launch runs.

use super::collector::Collector;
use super::script::{SHAPE, file_name};
use super::shell;
use super::words::{self, Word};
use crate::env::variables::{Certainty, Entry};

/// The simple commands of the text.
pub(super) fn commands<'a>(call: &[Word<'a>]) -> Vec<Vec<Word<'a>>> {
    let mut rest = text(call).unwrap_or_default();
    let mut commands = Vec::new();
    while let Some(statement) = words::statement(rest).filter(|_| !rest.is_empty()) {
        commands.extend(statement.commands);
        rest = rest.get(statement.length + 1..).unwrap_or_default();
    }
    commands
}

/// Whether some of the commands may not run, or may be undone.
pub(super) fn branches(commands: &[Vec<Word<'_>>]) -> bool {
    commands.iter().any(|command| {
        ["if", "case", "for", "while", "unset", "[", "[[", "test"].contains(&command[0].written)
    })
}

pub(super) fn entries(call: &[Word<'_>], is_doubtful: bool, collector: &mut Collector<'_>) -> Vec<Entry> {
    let commands = commands(call);
    let branches = branches(&commands);
    let mut entries = Vec::new();
    for (command, place) in commands.iter().zip(1..) {
        let lasts = shell::sets_for_good(command) || place == commands.len();
        for assignment in shell::assignments(command).iter().filter(|it| it.is_exported && lasts) {
            let mut found = assignment.found(SHAPE);
            // The outer shell has its turn first, so an escape here may be an expansion there.
            let is_plain = !found.written.contains(['$', '`', '\\']);
            if is_doubtful || branches || command[0].is_conditional || !is_plain {
                found.certainty = Certainty::Unknown;
            }
            entries.extend(collector.entry(&found));
        }
    }
    entries
}

/// The command text, if it is written in one pair of quotes.
fn text<'a>(call: &[Word<'a>]) -> Option<&'a str> {
    let is_shell = |word: &Word<'_>| ["bash", "sh", "zsh"].contains(&file_name(&word.text));
    let [.., quoted] =
        call.windows(3).find(|it| is_shell(&it[0]) && ["-c", "-lc"].contains(&&*it[1].text))?
    else {
        return None;
    };
    let inside =
        |quote| quoted.written.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
    inside('\'').or_else(|| inside('"'))
}
