//! Where a job script starts and ends, in a text that may hold prose and output too.

use super::script::{LAUNCHERS, file_name};
use super::{directives, names, spawner};

/// The line at which a script starts, if the section holds one.
pub(super) fn script_start(section: &str, is_labelled: bool) -> Option<&str> {
    marked_start(section).or_else(|| (!is_labelled).then(|| unmarked_start(section)).flatten())
}

/// Commands without a `#!` line, as people quote them: a launch, and only what a script has above it.
fn unmarked_start(section: &str) -> Option<&str> {
    const OPENERS: [&str; 12] =
        ["export", "module", "source", "cd", "set", "unset", "conda", "ulimit", "echo", "mkdir", "if", "."];
    let (mut first, mut assignments) = (None, 0);
    for line in section
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '`']))
        .take(200)
    {
        let mut words = line.split([' ', '\t']).skip_while(|word| names::assignment(word).is_some());
        match words.next() {
            Some(program) if is_launch(program, words.next(), line) => return first.or(Some(line)),
            Some(program) if OPENERS.contains(&program) => first = first.or(Some(line)),
            // Plain `env` output has many of these, and no launch follows it.
            None if assignments < 12 && !is_output(line) => {
                (first, assignments) = (first.or(Some(line)), assignments + 1)
            }
            _ => first = None,
        }
    }
    None
}

fn is_launch(program: &str, argument: Option<&str>, line: &str) -> bool {
    let is_starter = LAUNCHERS.iter().chain(&spawner::NAMES).any(|name| *name == file_name(program));
    (is_starter && argument.is_some_and(|word| word.starts_with(['-', '\\', '$']) || word == "launch"))
        || (program.starts_with("python") && line.contains("-m torch.distributed."))
}

fn marked_start(section: &str) -> Option<&str> {
    memchr::memchr_iter(b'#', section.as_bytes()).find_map(|at| {
        let starts_line =
            section[..at].trim_end_matches([' ', '\t']).bytes().next_back().is_none_or(|byte| byte == b'\n');
        let line = Some(&section[at..]).filter(|_| starts_line).map(super::first_line)?;
        let is_shebang =
            line.starts_with("#!") && line.split([' ', '/']).any(|word| word.trim().ends_with("sh"));
        (is_shebang || directives::scheduler_of(line).is_some()).then_some(line)
    })
}

/// Whether a line shows that the script is over: a rule, as in LSF's job report, a prompt, or a job's id.
pub(super) fn is_output(line: &str) -> bool {
    let is_rule = line.len() >= 10 && line.bytes().all(|byte| b"-=".contains(&byte));
    let has_job_id = names::assignment(line).is_some_and(|(name, id)| {
        ["SLURM_JOB_ID", "SLURM_JOBID", "LSB_JOBID", "PBS_JOBID"].contains(&name)
            && id.starts_with(char::is_numeric)
    });
    let before_prompt = line.split_once("$ ").map(|(before, _)| before);
    is_rule
        || has_job_id
        || before_prompt.is_some_and(|before| {
            before.is_empty() || (before.contains('@') && !before.contains(['=', '"', '\'', '#']))
        })
}
